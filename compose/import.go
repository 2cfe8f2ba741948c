// Package compose takes a lab's nodes from a Compose file, and writes a lab as a Compose project.
package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/compose-spec/compose-go/v2/cli"
	"github.com/compose-spec/compose-go/v2/consts"
	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"

	"github.com/proofbox/proofbox/orchestrator/runtime"
	"github.com/proofbox/proofbox/topologies"
)

// Service is a service of a Compose file, as a lab runs it.
type Service struct {
	Name     string
	Replicas []Replica
	// It starts once the services in After are healthy or have completed, and those in AfterStart have started.
	After, AfterStart []string
}

// Replica is one container of a service.
type Replica struct {
	Program runtime.Program // without After and AfterStart, which are numbers of nodes
	Addr    netip.Addr      // zero if the file leaves it open
}

// Options adjust an import.
type Options struct {
	Env    map[string]string // variables for the file, above those of the environment and of .env
	Ignore []string          // keys to do without, where a lab cannot honour them
}

// Import reads a Compose file, or the files that Compose would find in a folder, and returns the services
// that `docker compose up` would start, by name. It changes no file. All that a lab cannot honour is
// refused by name, with a *topologies.Error for each.
func Import(path string, options Options) ([]Service, error) {
	project, err := load(path, options.Env)
	if err != nil {
		return nil, &topologies.Error{Path: path, Err: err}
	}
	in := &importer{project: project, ignore: options.Ignore}
	if err := in.screen(); err != nil {
		return nil, &topologies.Error{Path: path, Err: err}
	}
	names := project.ServiceNames()
	names = slices.DeleteFunc(names, func(name string) bool { return in.scale(name) == 0 })
	total := 0
	for _, name := range names {
		total += min(in.scale(name), runtime.MaxContainers+1)
	}
	if total == 0 || total > runtime.MaxContainers {
		return nil, &topologies.Error{Path: path, Err: fmt.Errorf("the file must start from 1 to %d containers", runtime.MaxContainers)}
	}
	services := make([]Service, len(names))
	for i, name := range names {
		services[i] = in.service(project.Services[name])
	}
	in.checkNetworks(names)
	in.address(services)
	if len(in.refused) > 0 {
		return nil, in.refusal()
	}
	return services, nil
}

// importer turns a project into services, and gathers what it must refuse.
type importer struct {
	project *types.Project
	ignore  []string
	refused []refused
}

// versionLine is a key that Compose no longer reads, and of which the loader would warn on standard error.
var versionLine = regexp.MustCompile(`(?m)^version:[ \t]*["']?[\d.]+["']?`)

func load(path string, env map[string]string) (*types.Project, error) {
	files, err := filesAt(path)
	if err != nil {
		return nil, err
	}
	var pairs []string
	for name, value := range env {
		pairs = append(pairs, name+"="+value)
	}
	options, err := cli.NewProjectOptions(files, cli.WithEnv(pairs), cli.WithOsEnv, cli.WithEnvFiles(), cli.WithDotEnv)
	if err != nil {
		return nil, err
	}
	dir, err := options.GetWorkingDir()
	if err != nil {
		return nil, err
	}
	details := types.ConfigDetails{WorkingDir: dir, Environment: options.Environment}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		details.ConfigFiles = append(details.ConfigFiles, types.ConfigFile{Filename: file, Content: versionLine.ReplaceAll(content, nil)})
	}
	project, err := loader.LoadWithContext(context.Background(), details, func(o *loader.Options) {
		stated := options.Environment[consts.ComposeProjectName]
		o.SetProjectName(cmp.Or(stated, loader.NormalizeProjectName(filepath.Base(dir)), "default"), stated != "")
		o.Profiles = regexp.MustCompile(`[^,\s]+`).FindAllString(options.Environment[consts.ComposeProfiles], -1)
	})
	if err != nil {
		return nil, err
	}
	project.ComposeFiles = files
	return project, nil
}

// filesAt returns a file, or a folder's Compose file and the override beside it.
func filesAt(path string) ([]string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	files := []string{path}
	if info, err := os.Stat(path); err != nil {
		return nil, errors.Unwrap(err)
	} else if info.IsDir() {
		if files = firstIn(path, cli.DefaultFileNames); files == nil {
			return nil, errors.New("the folder has no compose.yaml or docker-compose.yml")
		}
		files = append(files, firstIn(path, cli.DefaultOverrideFileNames)...)
	}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && (!info.Mode().IsRegular() || topologies.Size(info.Size()) > topologies.MaxFileSize) {
			return nil, fmt.Errorf("a Compose file must be a plain file of at most %v", topologies.MaxFileSize)
		}
	}
	return files, nil
}

func firstIn(dir string, names []string) []string {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return []string{filepath.Join(dir, name)}
		}
	}
	return nil
}

func (in *importer) scale(service string) int {
	s, enabled := in.project.Services[service]
	if !enabled {
		return 0
	}
	return max(s.GetScale(), 0)
}

func (in *importer) service(s types.ServiceConfig) Service {
	service := Service{Name: s.Name}
	for _, name := range slices.Sorted(maps.Keys(s.DependsOn)) {
		switch {
		case in.scale(name) == 0:
		case s.DependsOn[name].Condition == types.ServiceConditionStarted:
			service.AfterStart = append(service.AfterStart, name)
		default:
			service.After = append(service.After, name)
		}
	}
	program := in.program(s)
	for n := range in.scale(s.Name) {
		program.Ports, program.Aliases = in.ports(s, n), in.aliases(s, n)
		service.Replicas = append(service.Replicas, Replica{Program: program})
	}
	return service
}

// awaited reports whether some service depends on this one with a condition.
func (in *importer) awaited(service, condition string) bool {
	for _, other := range in.project.Services {
		if other.DependsOn[service].Condition == condition {
			return true
		}
	}
	return false
}
