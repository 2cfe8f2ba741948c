// Package sure ends a test when something that it relies on does not happen.
package sure

import (
	"os/exec"
	"strings"
	"testing"
	"time"
)

// Patience is how long a test waits for what must happen.
const Patience = 90 * time.Second

// OK ends the test on an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Get takes the results of a call that must succeed: sure.Get(os.Open(path))(t).
func Get[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		OK(t, err)
		return value
	}
}

// Eventually waits for a condition.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v until %s", Patience, what)
		}
	}
}

// Docker runs the docker command, and returns its output.
func Docker(t testing.TB, args ...string) string {
	t.Helper()
	out, err := exec.Command("docker", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("docker %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Left names the containers and volumes that the engine has of a lab. It goes by names because the
// engine can go on listing a container that is gone, but without one.
func Left(t testing.TB, lab string) string {
	t.Helper()
	label := "label=proofbox.lab=" + lab
	return Docker(t, "ps", "-a", "-f", label, "--format", "{{.Names}}") + Docker(t, "volume", "ls", "-q", "-f", label)
}
