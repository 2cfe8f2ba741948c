package internet

// A corridor is a family of cables that a provider either uses or does not.
type corridor uint

const (
	backbone      corridor = 1 << iota // used by all
	suez                               // Europe to the Gulf, India and Singapore
	siberia                            // Europe to East Asia over land
	southAtlantic                      // Brazil to Europe and Africa
	eastAfrica                         // South Africa to Kenya, India and the Red Sea
	indianOcean                        // Australia to Asia
	chinaSea                           // mainland China to its neighbours
)

// cables are the long-haul routes, each a chain of the exchanges that it joins.
var cables = []struct {
	corridor  corridor
	exchanges []string
}{
	{backbone, []string{"Montreal", "New York", "Ashburn", "Atlanta", "Miami", "Dallas", "Los Angeles", "San Jose", "Seattle", "Chicago", "Toronto", "Montreal"}},
	{backbone, []string{"Toronto", "New York", "Chicago", "Ashburn"}},
	{backbone, []string{"San Jose", "Denver", "Chicago", "Dallas", "Denver", "Seattle"}},
	{backbone, []string{"Chicago", "Atlanta", "Dallas", "Mexico City"}},
	{backbone, []string{"New York", "London", "Dublin"}},
	{backbone, []string{"Ashburn", "Paris"}},
	{backbone, []string{"London", "Amsterdam", "Frankfurt", "Paris", "London"}},
	{backbone, []string{"Lisbon", "Madrid", "Paris", "Marseille", "Milan", "Frankfurt", "Vienna", "Sofia", "Istanbul"}},
	{backbone, []string{"Madrid", "Marseille", "Frankfurt", "Warsaw", "Vienna", "Milan"}},
	{backbone, []string{"Amsterdam", "Copenhagen", "Stockholm", "Helsinki", "Moscow", "Warsaw"}},
	{backbone, []string{"Copenhagen", "Frankfurt"}},
	{backbone, []string{"Moscow", "Novosibirsk", "Almaty"}},
	{backbone, []string{"Tel Aviv", "Marseille", "Cairo"}},
	{backbone, []string{"Seattle", "Tokyo", "San Jose"}},
	{backbone, []string{"Seoul", "Tokyo", "Taipei", "Hong Kong", "Singapore", "Chennai", "Mumbai", "Dubai"}},
	{backbone, []string{"Tokyo", "Singapore"}},
	{backbone, []string{"Beijing", "Shanghai", "Guangzhou", "Beijing"}},
	{backbone, []string{"Shanghai", "Los Angeles", "Sydney", "Perth"}},
	{backbone, []string{"Sydney", "Auckland", "Los Angeles"}},
	{backbone, []string{"Bogota", "Miami", "Fortaleza", "Sao Paulo", "Buenos Aires", "Santiago", "Lima", "Bogota"}},
	{backbone, []string{"New York", "Sao Paulo"}},
	{backbone, []string{"London", "Lisbon", "Lagos", "Cape Town", "Johannesburg", "Mombasa"}},
	{suez, []string{"Marseille", "Cairo", "Jeddah", "Mumbai", "Singapore"}},
	{suez, []string{"Jeddah", "Dubai"}},
	{backbone, []string{"Jeddah", "Cairo"}},
	{siberia, []string{"Novosibirsk", "Beijing"}},
	{southAtlantic, []string{"Lisbon", "Fortaleza", "Lagos"}},
	{eastAfrica, []string{"Jeddah", "Mombasa", "Mumbai"}},
	{indianOcean, []string{"Perth", "Singapore"}},
	{indianOcean, []string{"Sydney", "Tokyo"}},
	{chinaSea, []string{"Guangzhou", "Hong Kong"}},
	{chinaSea, []string{"Shanghai", "Tokyo"}},
}
