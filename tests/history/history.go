// Package history makes seeded random histories of faults, as topology files. Each ends by mending
// everything, after which there must be one exact ring that answers every lookup rightly.
package history

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/proofbox/proofbox/orchestrator"
	"github.com/proofbox/proofbox/topologies"
)

// Fault draws the keys of one step, as TOML. It may draw a step that cannot be played, such as a
// thaw with nothing frozen, which is then left out.
type Fault func(r *rand.Rand) string

// Basic are joins, kills, partitions and heals.
var Basic = []Fault{
	func(r *rand.Rand) string { return fmt.Sprintf("do = 'join'\ncount = %d", 1+r.IntN(20)) },
	nodes("kill", 40),
	partition(false),
	always("do = 'heal'"),
}

// Mixed are all the silent faults.
var Mixed = append([]Fault{
	nodes("restart", 80),
	nodes("freeze", 50),
	nodes("silence", 40),
	always("do = 'thaw'"),
	partition(true),
	func(r *rand.Rand) string {
		return fmt.Sprintf("do = 'cut'\npairs = '%d%%'\none_way = %t", 1+r.IntN(8), r.IntN(2) == 0)
	},
	func(r *rand.Rand) string {
		return fmt.Sprintf("do = 'shape'\nfrom = '30%%'\nloss = '%d%%'\ndelay = '%dms'\nduplicate = '5%%'\nreorder = '5%%'", r.IntN(20), r.IntN(400))
	},
	func(r *rand.Rand) string {
		return fmt.Sprintf("do = 'churn'\nmedian_session = '%ds'\nfor = '%ds'", 20+r.IntN(100), 5+r.IntN(30))
	},
}, Basic...)

func always(keys string) Fault { return func(*rand.Rand) string { return keys } }

func nodes(verb string, most int) Fault {
	return func(r *rand.Rand) string { return fmt.Sprintf("do = '%s'\nnodes = '%d%%'", verb, 1+r.IntN(most)) }
}

func partition(oneWay bool) Fault {
	return func(r *rand.Rand) string {
		sides := oneOf(r, "'50%'", "'1 of ring'", "'10%'", "'30%', '30%'", "'20%', '20%', '20%'", "'region:europe'")
		return fmt.Sprintf("do = 'partition'\nsides = [%s, 'rest']\none_way = %t", sides, oneWay)
	}
}

func oneOf(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

const (
	settle = "do = 'settle'\nwithin = '3m'"
	// A ring that has just become exact may still have a death to notice in its tables, or a
	// question open between neighbours, so a lookup may need its retries. It may never be wrong.
	lookups = "do = 'lookup'\ncount = 100\nattempts = 3\nexpect = ['success == 1']"
)

// Generate returns the history of a seed.
func Generate(seed int64, faults []Fault) string {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	text := fmt.Sprintf(`seed = %d
runtime = 'sim'

[network]
model = '%s'

[[group]]
name = 'ring'
count = %d
run = 'pastry'
join_every = '%s'
options = { leaf_set = %s, b = %s }
`, seed, oneOf(r, "internet", "internet", "plane"), 2+r.IntN(70), oneOf(r, "0s", "20ms"), oneOf(r, "4", "8", "16", "16"), oneOf(r, "2", "4", "4"))
	add := func(keys string) bool {
		longer := text + "\n[[step]]\n" + keys + "\n"
		// The end must stay playable: some node has to be left to settle.
		file, err := topologies.Parse("history.toml", []byte(longer+"\n[[step]]\n"+settle))
		if err == nil {
			_, err = orchestrator.Check(file, orchestrator.Config{})
		}
		if err == nil {
			text = longer
		}
		return err == nil
	}
	if r.IntN(4) > 0 {
		add(settle)
	}
	ragged := false // links that are lossy or cut here and there promise no moment of exactness
	for range 2 + r.IntN(8) {
		keys := faults[r.IntN(len(faults))](r)
		if !add(keys) {
			continue
		}
		ragged = !strings.Contains(keys, "heal") && (ragged || strings.Contains(keys, "'cut'") || strings.Contains(keys, "'shape'"))
		switch pause := r.IntN(4); {
		case pause == 0 && !ragged:
			add(settle)
			add(lookups)
		case pause < 3:
			add("do = 'wait'\nfor = '" + oneOf(r, "100ms", "1s", "5s", "12s", "20s", "45s", "5m") + "'")
		}
	}
	add("do = 'heal'")
	add("do = 'thaw'")
	add(settle + "\nexpect = ['rings == 1']")
	add(lookups)
	return text
}
