package topologies

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	// A group's name goes into host names and container names.
	groupName  = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9_-]|\.[A-Za-z0-9])*$`)
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

const maxNameLength = 55 // leaves room for a node's number in a DNS label

var models = []string{Internet, Plane, Uniform, FromFile}

// modelOfKey lists the keys of [network] that belong to one model.
var modelOfKey = map[string]string{"rtt": Uniform, "file": FromFile, "values": FromFile, "unit": FromFile}

var timeUnits = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

// programKeys apply only to a user's own program.
var programKeys = []string{
	"after", "command", "copy", "cpus", "dockerfile", "entrypoint", "env", "files",
	"memory", "once", "overlay", "ports", "ready", "user", "volumes", "workdir",
}

func (n *Network) model() string {
	if n.Model == "" {
		return Internet
	}
	return n.Model
}

// Validate returns an *Error for the first mistake that shows without opening another file.
// What a step does, a group runs or an option means is for the orchestrator to check.
func (f *File) Validate() error {
	for _, validate := range []func() error{
		f.validateFormat, f.validateLimits, f.validateValues, f.validateNetwork, f.validateGroups, f.validateSteps, f.validateLoads,
	} {
		if err := validate(); err != nil {
			return err
		}
	}
	return f.oneOf("runtime", "runtime", f.Runtime, "docker", "sim")
}

func (f *File) validateFormat() error {
	if f.Format < 0 || f.Format > Format {
		return f.Errorf("format", "the file has format %d, and this Proofbox reads format %d; use a newer release", f.Format, Format)
	}
	return nil
}

func (f *File) validateLimits() error {
	for _, list := range []struct {
		key          string
		count, limit int
	}{{"group", len(f.Groups), MaxGroups}, {"step", len(f.Steps), MaxSteps}, {"load", len(f.Loads), MaxLoads}} {
		if list.count > list.limit {
			return f.Errorf(at(list.key, list.limit), "the file has %d %ss; the limit is %d", list.count, list.key, list.limit)
		}
	}
	nodes := 0
	for i := range f.Groups {
		for j, count := range []int{f.Groups[i].Size(), f.Groups[i].Spare} {
			key := []string{"count", "spare"}[j]
			if count < 0 {
				return f.Errorf(at("group", i, key), "%s cannot be negative", key)
			}
			if count > MaxNodes-nodes {
				return f.Errorf(at("group", i, key), "too many nodes; the limit is %d", MaxNodes)
			}
			nodes += count
		}
	}
	return nil
}

// validateValues holds Go values to the ranges of their text forms, by writing them and reading them back.
func (f *File) validateValues() error {
	table, err := Encode(f)
	if err == nil {
		err = Decode(table, new(File))
	}
	if err != nil {
		return f.keyError(err)
	}
	return nil
}

func (f *File) validateNetwork() error {
	n := &f.Network
	if err := f.oneOf("network.model", "model", n.Model, models...); err != nil {
		return err
	}
	for _, key := range keysSet(n) {
		if model, ok := modelOfKey[key]; ok && model != n.model() {
			return f.Errorf("network."+key, "%s needs model = %q, and the model is %q", key, model, n.model())
		}
	}
	if n.Model == FromFile && n.File == "" {
		return f.Errorf("network.model", `model "file" needs a file, as in file = "latencies.csv"`)
	}
	if err := f.oneOf("network.values", "kind of values", n.Values, "rtt", "one-way"); err != nil {
		return err
	}
	return f.oneOf("network.unit", "unit", n.Unit, slices.Collect(maps.Keys(timeUnits))...)
}

func (f *File) validateGroups() error {
	if len(f.Groups) == 0 {
		return f.Errorf("", "there are no nodes; add a [[group]]")
	}
	index := map[string]int{}
	for i := range f.Groups {
		switch name := f.Groups[i].Name; {
		case name == "" && f.Groups[i].Compose != "":
		case name == "":
			return f.Errorf(at("group", i), "a group needs a name")
		case !groupName.MatchString(name) || len(name) > maxNameLength:
			return f.Errorf(at("group", i, "name"), "%.80q cannot name a group; use up to %d letters, digits, - and _", name, maxNameLength)
		case name == rest || name == all:
			return f.Errorf(at("group", i, "name"), "%q is a selector, and cannot name a group", name)
		default:
			if _, taken := index[strings.ToLower(name)]; taken {
				return f.Errorf(at("group", i, "name"), "there is already a group named %q", name)
			}
			index[strings.ToLower(name)] = i
		}
	}
	for i := range f.Groups {
		if stem, n := splitNodeName(strings.ToLower(f.Groups[i].Name)); n > 0 {
			if j, ok := index[stem]; ok && f.Groups[j].Count != nil {
				return f.Errorf(at("group", i, "name"), "%q is also the name of a node of group %q", f.Groups[i].Name, f.Groups[j].Name)
			}
		}
		for _, validate := range []func(int) error{f.validateSource, f.validatePlacement, f.validateProgram} {
			if err := validate(i); err != nil {
				return err
			}
		}
	}
	return f.validateOrder()
}

// validateSource checks that a group says once what it runs, and has only keys that apply to that.
func (f *File) validateSource(i int) error {
	g := &f.Groups[i]
	keys := keysSet(g)
	sources := slices.DeleteFunc([]string{"run", "image", "build", "go", "compose", "adopted"}, func(key string) bool {
		return !slices.Contains(keys, key)
	})
	if len(sources) == 0 {
		return f.Errorf(at("group", i), "group %q must say what it runs, with run, image, build, go or compose", g.Name)
	}
	if len(sources) > 1 {
		return f.Errorf(at("group", i, sources[1]), "a group cannot have both %s and %s", sources[0], sources[1])
	}
	for _, key := range keys {
		problem := ""
		switch {
		case g.Run != "" && slices.Contains(programKeys, key):
			problem = "is for a group with image, build or go"
		case g.Compose != "" && !slices.Contains([]string{"name", "compose", "services", "ignore", "sites", "env", "uplink", "downlink"}, key):
			problem = "cannot go with compose; the Compose file says how each service runs"
		case (key == "services" || key == "ignore") && g.Compose == "":
			problem = "needs compose"
		case key == "dockerfile" && g.Build == "":
			problem = "needs build"
		default:
			continue
		}
		return f.Errorf(at("group", i, key), "%s %s", key, problem)
	}
	return nil
}

func (f *File) validatePlacement(i int) error {
	g := &f.Groups[i]
	if g.Sites != nil && len(g.Sites) == 0 || slices.Contains(g.Sites, "") {
		return f.Errorf(at("group", i, "sites"), "sites must name a site; leave it out to spread the nodes by the seed")
	}
	if g.Beside != "" && g.Sites != nil {
		return f.Errorf(at("group", i, "beside"), "a group cannot have both sites and beside")
	}
	for _, name := range slices.Sorted(maps.Keys(g.Services)) {
		if p := g.Services[name]; p.Site != "" && p.Beside != "" {
			return f.Errorf(at("group", i, "services", name), "service %q cannot have both site and beside", name)
		}
	}
	if g.Beside != "" && !f.hasCompose() {
		_, _, err := f.neighbour(i)
		return err
	}
	return nil
}

// hasCompose reports whether some names are still hidden in a Compose file.
func (f *File) hasCompose() bool {
	return slices.ContainsFunc(f.Groups, func(g Group) bool { return g.Compose != "" })
}

func (f *File) validateProgram(i int) error {
	g := &f.Groups[i]
	for j, port := range g.Ports {
		if strings.Contains(port, "{{") {
			continue // a template, which is checked once it is filled in
		}
		if host, _, err := ParsePort(port); err != nil {
			return f.Errorf(at("group", i, "ports", strconv.Itoa(j)), "%w", err)
		} else if host != 0 && g.Size()+g.Spare > 1 {
			return f.Errorf(at("group", i, "ports", strconv.Itoa(j)), "several nodes cannot share port %d of the host; give the node's port alone", host)
		}
	}
	for key, paths := range map[string][]string{
		"files": slices.Sorted(maps.Keys(g.Files)), "copy": slices.Sorted(maps.Keys(g.Copy)), "volumes": g.Volumes,
	} {
		for _, p := range paths {
			if !path.IsAbs(p) || path.Clean(p) == "/" {
				return f.Errorf(at("group", i, key, p), "%s: %q must be an absolute path in the node, below /", key, p)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.Env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return f.Errorf(at("group", i, "env", name), "%q cannot name an environment variable", name)
		}
	}
	if g.CPUs < 0 {
		return f.Errorf(at("group", i, "cpus"), "cpus cannot be negative")
	}
	if g.Ready.Port < 0 || g.Ready.Port > 65535 {
		return f.Errorf(at("group", i, "ready", "port"), "port must be from 1 to 65535")
	}
	return f.oneOf(at("group", i, "overlay"), "overlay", g.Overlay, "ring", "xor")
}

// validateOrder checks that each after names a group, and that no group waits for itself.
func (f *File) validateOrder() error {
	const visiting, done = 1, 2
	known := f.groupNames()
	state := make([]int, len(f.Groups))
	var visit func(i int) error
	visit = func(i int) error {
		state[i] = visiting
		for j, name := range f.Groups[i].After {
			where := at("group", i, "after", strconv.Itoa(j))
			switch other := slices.Index(known, name); {
			case other < 0 && f.hasCompose():
			case other < 0:
				return f.Errorf(where, "%w", Unknown("group", name, known))
			case state[other] == visiting:
				return f.Errorf(where, "group %q would wait for itself, through %q", known[i], name)
			case state[other] != done:
				if err := visit(other); err != nil {
					return err
				}
			}
		}
		state[i] = done
		return nil
	}
	for i := range f.Groups {
		if err := visit(i); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) validateSteps() error {
	taken := map[string]bool{}
	for i, step := range f.Steps {
		if step.Do == "" {
			return f.Errorf(at("step", i), `a step needs do, as in do = "settle"`)
		}
		if err := f.claim(at("step", i, "name"), "step", step.Name, taken); err != nil {
			return err
		}
	}
	for i, load := range f.Loads {
		if err := f.claim(at("load", i, "name"), "load", load.Name, taken); err != nil {
			return err
		}
	}
	return nil
}

// claim takes a name for a step or a load. Expectations refer to both in the same way.
func (f *File) claim(where, kind, name string, taken map[string]bool) error {
	if name == "" {
		return nil
	}
	if !identifier.MatchString(name) {
		return f.Errorf(where, "%.80q cannot name a %s, since expectations refer to it; use letters, digits and _, with no digit first", name, kind)
	}
	if taken[name] {
		return f.Errorf(where, "there is already a step or load named %q", name)
	}
	taken[name] = true
	return nil
}

func (f *File) validateLoads() error {
	for i, load := range f.Loads {
		switch {
		case load.Name == "":
			return f.Errorf(at("load", i), "a load needs a name")
		case (len(load.Command) == 0) == (load.Do == ""):
			return f.Errorf(at("load", i), "load %q needs either command or do", load.Name)
		case load.Attempts < 0:
			return f.Errorf(at("load", i, "attempts"), "attempts cannot be negative")
		}
	}
	return nil
}

// oneOf checks that a value is absent or among the known ones.
func (f *File) oneOf(where, kind, value string, known ...string) error {
	if value == "" || slices.Contains(known, value) {
		return nil
	}
	return f.Errorf(where, "%w", Unknown(kind, value, known))
}

func (f *File) groupNames() []string {
	known := make([]string, len(f.Groups))
	for i := range f.Groups {
		known[i] = f.Groups[i].Name
	}
	return known
}

// ParsePort reads an entry of a group's ports: "80", for which host is 0, or "8080:80".
func ParsePort(text string) (host, node int, err error) {
	for i, part := range strings.Split(text, ":") {
		port, err := strconv.ParseUint(part, 10, 16)
		if err != nil || port == 0 || i > 1 {
			return 0, 0, fmt.Errorf(`%.60q is not a port; write the node's, as in "80", or the host's too, as in "8080:80"`, text)
		}
		host, node = node, int(port)
	}
	return host, node, nil
}

// keysSet lists the keys of a table that hold a value. Its struct has passed validateValues.
func keysSet[T any](section T) []string {
	table, _ := Encode(section)
	return slices.Sorted(maps.Keys(table))
}

// at builds a path for Errorf.
func at(list string, index int, keys ...string) string {
	return strings.Join(append([]string{list, strconv.Itoa(index)}, keys...), ".")
}

// splitNodeName splits "ring-3" into "ring" and 3. The number is 0 if the name ends in none.
func splitNodeName(name string) (string, int) {
	i := strings.LastIndexByte(name, '-')
	n, err := strconv.Atoi(name[i+1:])
	if i < 0 || err != nil || strconv.Itoa(n) != name[i+1:] {
		return name, 0
	}
	return name[:i], n
}
