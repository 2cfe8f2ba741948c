package internet

// provider is a kind of network that hosts connect through.
type provider struct {
	share     int      // of hosts, in parts of 100
	corridors corridor // the cables that it uses, besides the backbone
	detour    int64    // the length of its routes, in hundredths of the great circle between exchanges
	// peersAt lists the only exchanges at which it hands traffic to others. With none listed, it does so anywhere.
	peersAt []string
}

// DataCentre is the provider of hosts that are placed by name: it has short routes, and peers everywhere.
const DataCentre = 0

var providers = []provider{
	DataCentre: {share: 26, corridors: suez | indianOcean | chinaSea, detour: 120},
	// A research network.
	{share: 12, corridors: suez | siberia | southAtlantic | indianOcean | chinaSea, detour: 120},
	// A global carrier, which reaches Asia from Europe across America.
	{share: 35, corridors: indianOcean | chinaSea, detour: 165},
	// A national incumbent, which meets its rivals only in the largest cities.
	{share: 25, corridors: suez | eastAfrica, detour: 155, peersAt: []string{"Ashburn", "San Jose", "Frankfurt", "Tokyo", "Singapore"}},
	// A cheap reseller of transit, bought on one side of each ocean.
	{share: 2, corridors: chinaSea, detour: 150, peersAt: []string{"Ashburn", "San Jose", "London"}},
}
