package topologies

import (
	"math/rand/v2"
	"time"

	"github.com/proofbox/proofbox/topologies/internal/internet"
)

// cities is the built-in Internet. A node placed by name is in a data centre, so that its delays are the
// same on every seed; any other draws a city, a provider and an access line.
type cities struct {
	hosts  *internet.Hosts
	points []internet.Point // those that have a node
	index  map[internet.Point]int32
}

func newCities(random *rand.Rand) *cities {
	return &cities{hosts: internet.NewHosts(random), index: map[internet.Point]int32{}}
}

func (c *cities) check(site string) error {
	if _, ok := internet.Find(site); ok {
		return nil
	}
	var known []string
	for _, city := range internet.Cities() {
		known = append(known, city.Name)
	}
	return Unknown("site", site, known)
}

func (c *cities) place(site string) (Place, end) {
	point, access := internet.Point{Provider: internet.DataCentre}, internet.DataCentreAccess
	if site == "" {
		point, access = c.hosts.Next()
	} else {
		point.City, _ = internet.Find(site)
	}
	if _, ok := c.index[point]; !ok {
		c.index[point] = int32(len(c.points))
		c.points = append(c.points, point)
	}
	city := internet.Cities()[point.City]
	return Place{Site: city.Name, Region: city.Region, Lat: city.Lat, Lon: city.Lon, Located: true},
		end{x: c.index[point], access: micros(access)}
}

func (c *cities) connect(w *World) {
	n := len(c.points)
	w.points, w.table = n, make([]int32, n*n)
	for i, a := range c.points {
		for j, b := range c.points[:i] {
			delay := micros(internet.Delay(a, b))
			w.table[i*n+j], w.table[j*n+i] = delay, delay
		}
	}
}

func micros(d time.Duration) int32 { return int32(d / time.Microsecond) }
