// Package internet models the round trips between hosts in the world's cities from their causes:
// where cables run, which of them each provider uses, and where providers hand traffic to each other.
package internet

import (
	_ "embed"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/proofbox/proofbox/topologies/internal/geo"
	"github.com/proofbox/proofbox/topologies/internal/names"
)

// Names and coordinates are from GeoNames (geonames.org, CC BY 4.0), table cities15000. The weights are
// estimates: a share of hosts for each country, split by population and raised for data-centre cities.
//
//go:embed cities.csv
var citiesCSV string

// City is a place with hosts.
type City struct {
	Name, Region string
	geo.Point
	country string
	weight  int
}

// Cities lists the cities, region by region. The caller must not change it.
var Cities = sync.OnceValue(func() []City {
	rows := must(csv.NewReader(strings.NewReader(citiesCSV)).ReadAll())[1:]
	cities := make([]City, len(rows))
	for i, row := range rows {
		cities[i] = City{
			Name: row[0], country: row[1], Region: row[2], weight: must(strconv.Atoi(row[5])),
			Point: geo.Point{Lat: must(strconv.ParseFloat(row[3], 64)), Lon: must(strconv.ParseFloat(row[4], 64))},
		}
	}
	return cities
})

var otherNames = map[string]string{
	"Bangalore": "Bengaluru", "Frankfurt am Main": "Frankfurt", "Kiev": "Kyiv", "New Delhi": "Delhi",
	"New York City": "New York", "Virginia": "Ashburn", "Washington DC": "Washington", "Oregon": "Portland",
}

var byName = sync.OnceValue(func() map[string]int {
	index := map[string]int{}
	for i, city := range Cities() {
		index[names.Fold(city.Name)] = i
	}
	for other, name := range otherNames {
		index[names.Fold(other)] = index[names.Fold(name)]
	}
	return index
})

// Find returns the index of the city with a name, whatever its case and accents.
func Find(name string) (city int, ok bool) {
	city, ok = byName()[names.Fold(name)]
	return city, ok
}

// Nearest returns the city nearest to a point.
func Nearest(p geo.Point) City {
	return slices.MinFunc(Cities(), func(a, b City) int { return int(p.Fibre(a.Point) - p.Fibre(b.Point)) })
}

// must guards the package's own tables, which its tests load.
func must[T any](v T, err error) T {
	if err != nil {
		panic(fmt.Sprint("internet: ", err))
	}
	return v
}
