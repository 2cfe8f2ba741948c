package etcd_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// Each block of Go or TOML in the tutorial follows a link to its file, and must stand there word for word.
func TestTutorialShowsThisCode(t *testing.T) {
	page, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	parts := regexp.MustCompile("(?s)\\]\\(\\.\\./examples/etcd/([\\w.]+)\\)|```(?:go|toml)\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	file, blocks := "", 0
	for _, part := range parts {
		if part[1] != "" {
			file = part[1]
			continue
		}
		blocks++
		if source, err := os.ReadFile(file); err != nil || !strings.Contains(string(source), part[2]) {
			t.Errorf("%s does not hold this block (%v):\n%s", file, err, part[2])
		}
	}
	if blocks == 0 {
		t.Error("the tutorial shows no code")
	}
}
