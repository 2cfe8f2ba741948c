package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cpuguy83/dockercfg"
	"github.com/docker/docker/client"
)

// endpoint chooses an engine as the docker command does: by DOCKER_HOST, else by DOCKER_CONTEXT,
// else by the current context.
func endpoint() ([]client.Opt, error) {
	options := []client.Opt{client.FromEnv}
	if host := os.Getenv(client.EnvOverrideHost); host != "" {
		return options, reachable(host)
	}
	config, err := dockercfg.LoadDefaultConfig()
	if err != nil && errors.As(err, new(*json.SyntaxError)) {
		return nil, fmt.Errorf("reading Docker's config.json: %w", err)
	}
	name := cmp.Or(os.Getenv("DOCKER_CONTEXT"), config.CurrentContext, "default")
	if name == "default" {
		return options, nil
	}
	chosen, err := contextOptions(name)
	if err != nil {
		return nil, fmt.Errorf("the Docker context %q: %w", name, err)
	}
	return append(options, chosen...), nil
}

func contextOptions(name string) ([]client.Opt, error) {
	config, err := dockercfg.ConfigPath()
	if err != nil {
		return nil, err
	}
	store, id := filepath.Join(filepath.Dir(config), "contexts"), fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	text, err := os.ReadFile(filepath.Join(store, "meta", id, "meta.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it does not exist; see `docker context ls`")
	} else if err != nil {
		return nil, err
	}
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	if err := json.Unmarshal(text, &meta); err != nil {
		return nil, err
	}
	options := []client.Opt{client.WithHost(meta.Endpoints.Docker.Host)}
	pem := func(name string) string {
		found, _ := fs.Glob(os.DirFS(store), "tls/"+id+"/docker/"+name+".pem")
		if len(found) == 0 {
			return ""
		}
		return filepath.Join(store, found[0])
	}
	if ca, cert := pem("ca"), pem("cert"); ca != "" || cert != "" {
		options = append(options, client.WithTLSClientConfig(ca, cert, pem("key")))
	}
	return options, reachable(meta.Endpoints.Docker.Host)
}

func reachable(host string) error {
	if target, ok := strings.CutPrefix(host, "ssh://"); ok {
		return fmt.Errorf("ssh:// is not supported: run `ssh -NL /tmp/docker.sock:/var/run/docker.sock %s` and set DOCKER_HOST=unix:///tmp/docker.sock", target)
	}
	return nil
}
