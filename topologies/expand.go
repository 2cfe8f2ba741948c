package topologies

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// written leads from an expanded file back to the one that the user wrote.
type written struct {
	file   *File
	groups []writtenGroup // for each group of the expanded file
}

type writtenGroup struct {
	index   int
	service string
}

// key translates a path for Errorf.
func (w *written) key(path string) string {
	parts := strings.Split(path, ".")
	if len(parts) < 2 || parts[0] != "group" {
		return path
	}
	i, err := strconv.Atoi(parts[1])
	if err != nil || i < 0 || i >= len(w.groups) {
		return "group"
	}
	g := w.groups[i]
	if g.service == "" {
		return at("group", g.index, parts[2:]...)
	}
	if _, placed := w.file.Groups[g.index].Services[g.service]; placed {
		return at("group", g.index, "services", g.service)
	}
	if len(parts) > 2 && parts[2] == "sites" {
		return at("group", g.index, "sites")
	}
	return at("group", g.index, "compose")
}

// Expand returns the file with each group that has a Compose file replaced by a group for each service,
// placed as the file says. services reads those of Groups[i]. Errors of the result point into f.
func (f *File) Expand(services func(i int) ([]Group, error)) (*File, error) {
	if !f.hasCompose() {
		return f, nil
	}
	expanded := *f
	expanded.Groups, expanded.written = nil, &written{file: f}
	projects := map[string][]string{}
	for i, g := range f.Groups {
		if g.Compose == "" {
			expanded.Groups = append(expanded.Groups, g)
			expanded.written.groups = append(expanded.written.groups, writtenGroup{index: i})
			continue
		}
		groups, err := services(i)
		if err == nil {
			groups, err = f.placeServices(i, groups)
		}
		if err != nil {
			return nil, err
		}
		for _, service := range groups {
			projects[g.Name] = append(projects[g.Name], service.Name)
			expanded.Groups = append(expanded.Groups, service)
			expanded.written.groups = append(expanded.written.groups, writtenGroup{i, service.Name})
		}
	}
	for i, g := range expanded.Groups {
		if all, ok := projects[g.Name]; ok && !slices.Equal(all, []string{g.Name}) {
			return nil, f.Errorf(at("group", slices.Index(f.groupNames(), g.Name), "name"), "%q names both this group and a service; rename the group", g.Name)
		}
		expanded.Groups[i].After = nil
		for _, name := range g.After {
			all, ok := projects[name]
			if !ok {
				all = []string{name}
			}
			expanded.Groups[i].After = append(expanded.Groups[i].After, all...)
		}
	}
	return &expanded, expanded.Validate()
}

// placeServices applies a group's services and sites, and puts each service after the one that it is beside.
func (f *File) placeServices(i int, services []Group) ([]Group, error) {
	g, known := &f.Groups[i], (&File{Groups: services}).groupNames()
	for _, name := range slices.Sorted(maps.Keys(g.Services)) {
		if !slices.Contains(known, name) {
			return nil, f.Errorf(at("group", i, "services", name), "%w", Unknown("service", name, known))
		}
	}
	dealt := 0
	for j := range services {
		s, p := &services[j], g.Services[known[j]]
		s.Uplink, s.Downlink, s.Beside, s.Once = g.Uplink, g.Downlink, p.Beside, s.Once || p.Once
		if p.Site != "" {
			s.Sites = []string{p.Site}
		} else if p.Beside == "" && len(g.Sites) > 0 {
			s.Sites = slices.Concat(g.Sites[dealt:], g.Sites[:dealt])
			dealt = (dealt + s.Size()) % len(g.Sites)
		}
	}
	var ordered []Group
	for len(services) > 0 {
		next := slices.IndexFunc(services, func(s Group) bool {
			stem, _ := splitNodeName(s.Beside)
			return !slices.ContainsFunc(services, func(other Group) bool { return other.Name == s.Beside || other.Name == stem && other.Count != nil })
		})
		if next < 0 {
			return nil, f.Errorf(at("group", i, "services", services[0].Name), "services are beside each other in a circle; give one of them a site")
		}
		ordered = append(ordered, services[next])
		services = slices.Delete(services, next, next+1)
	}
	return ordered, nil
}
