package labtest_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/proofbox/proofbox/orchestrator/labtest"
	"github.com/proofbox/proofbox/orchestrator/step"
	"github.com/proofbox/proofbox/tests/sure"
)

func TestStepsAsDocumented(t *testing.T) {
	t.Setenv("PROOFBOX_SEED", "1")
	source := string(sure.Get(os.ReadFile("docs_test.go"))(t))
	shown := strings.TrimSuffix(source[strings.LastIndex(source, "lab := "):], "}\n")
	mentions(t, string(sure.Get(os.ReadFile("../../docs/labtest.md"))(t)), strings.ReplaceAll(shown, "\t", ""))

	lab := labtest.New(t)
	lab.Simulate = true
	lab.Add(labtest.Group{Name: "ring", Run: "pastry", Count: new(100)})
	lab.Start()
	lab.Settle(10 * time.Minute)

	split := lab.Partition("region:europe", "rest")
	lab.Settle(time.Minute)
	lookups := lab.Lookup(step.Lookup{Count: 500}, "success == 1")
	t.Log(lookups.HopsMean(), lookups.LatencyP99())
	split.Heal()
}
