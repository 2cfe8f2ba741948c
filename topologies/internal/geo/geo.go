// Package geo measures distances on the Earth in the time that light takes through fibre.
package geo

import (
	"math"
	"time"
)

const (
	earthRadiusKm = 6371
	fibreKmPerMs  = 200
)

// Point is a place, in degrees.
type Point struct{ Lat, Lon float64 }

// Fibre is the one-way delay of a fibre along the great circle. It is rounded to a microsecond,
// which hides the last bits in which processors' sines differ.
func (p Point) Fibre(q Point) time.Duration {
	const radian = math.Pi / 180
	lat, lon := math.Sin((p.Lat-q.Lat)*radian/2), math.Sin((p.Lon-q.Lon)*radian/2)
	haversine := lat*lat + math.Cos(p.Lat*radian)*math.Cos(q.Lat*radian)*lon*lon
	km := 2 * earthRadiusKm * math.Asin(math.Sqrt(min(haversine, 1)))
	return time.Duration(math.Round(km/fibreKmPerMs*1000)) * time.Microsecond
}
