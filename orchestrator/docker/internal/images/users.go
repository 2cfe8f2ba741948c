package images

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/containerd/errdefs"
	"github.com/cpuguy83/dockercfg"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
	"github.com/moby/go-archive"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/proofbox/proofbox/orchestrator/docker/internal/engine"
	"github.com/proofbox/proofbox/orchestrator/docker/internal/plan"
	"github.com/proofbox/proofbox/orchestrator/runtime"
)

// Describe inspects an image, which it pulls first if the engine lacks it.
func (s Store) Describe(ctx context.Context, name string) (plan.Image, error) {
	found, err := s.Engine.ImageInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		if err := s.pull(ctx, name); err != nil {
			return plan.Image{}, fmt.Errorf("the image %s is not on the engine, and pulling it failed: %w", name, err)
		}
		found, err = s.Engine.ImageInspect(ctx, name)
	}
	if err != nil {
		return plan.Image{}, fmt.Errorf("the image %s: %w", name, err)
	}
	if found.Config == nil {
		return plan.Image{ID: found.ID}, nil
	}
	var check []string
	if found.Config.Healthcheck != nil {
		check = runtime.HealthCommand(found.Config.Healthcheck.Test)
	}
	return plan.Image{
		ID: found.ID, Check: check, Entrypoint: found.Config.Entrypoint, Command: found.Config.Cmd,
		Volumes: slices.Sorted(maps.Keys(found.Config.Volumes)),
	}, nil
}

// pull uses the user's login to the registry, if there is one.
func (s Store) pull(ctx context.Context, name string) error {
	named, err := reference.ParseNormalizedNamed(name)
	if err != nil {
		return err
	}
	var options image.PullOptions
	if user, secret, _ := dockercfg.GetRegistryCredentials(dockercfg.ResolveRegistryHost(reference.Domain(named))); secret != "" {
		login := registry.AuthConfig{Username: user, Password: secret}
		if user == "" {
			login = registry.AuthConfig{IdentityToken: secret}
		}
		if options.RegistryAuth, err = registry.EncodeAuthConfig(login); err != nil {
			return err
		}
	}
	return follow(s.Engine.ImagePull(ctx, name, options))
}

// Build builds a folder's Dockerfile, and returns the image's name.
func (s Store) Build(ctx context.Context, dir, dockerfile, target string, args map[string]string) (string, error) {
	dockerfile = cmp.Or(dockerfile, "Dockerfile")
	if inside, err := filepath.Rel(dir, dockerfile); err == nil {
		dockerfile = inside
	}
	folder, err := buildContext(dir, dockerfile)
	if err != nil {
		return "", fmt.Errorf("building %s: %w", dir, err)
	}
	defer folder.Close()
	name := fmt.Sprintf("proofbox-build:%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", dir, dockerfile, target, args)))
	options := build.ImageBuildOptions{Tags: []string{name}, Dockerfile: dockerfile, Target: target, ForceRemove: true, BuildArgs: map[string]*string{}}
	for key, value := range args {
		options.BuildArgs[key] = &value
	}
	response, err := s.Engine.ImageBuild(ctx, folder, options)
	if err := follow(response.Body, err); err != nil {
		return "", fmt.Errorf("building %s: %w", dir, err)
	}
	return name, nil
}

func buildContext(dir, dockerfile string) (io.ReadCloser, error) {
	if !filepath.IsLocal(dockerfile) {
		return nil, fmt.Errorf("%s is outside the folder", dockerfile)
	}
	if _, err := os.Stat(filepath.Join(dir, dockerfile)); err != nil {
		return nil, err
	}
	var ignored []string
	if f, err := os.Open(filepath.Join(dir, ".dockerignore")); err == nil {
		defer f.Close()
		if ignored, err = ignorefile.ReadAll(f); err != nil {
			return nil, err
		}
		ignored = append(ignored, "!"+dockerfile, "!.dockerignore")
	}
	return archive.TarWithOptions(dir+"/", &archive.TarOptions{ExcludePatterns: ignored, ChownOpts: &archive.ChownOpts{}})
}

// follow reads the report of an import, a pull or a build, inside which the engine gives its errors.
func follow(report io.ReadCloser, err error) error {
	if err != nil {
		return err
	}
	defer report.Close()
	var said engine.Tail
	for decoder := json.NewDecoder(report); ; {
		var line struct {
			Stream      string
			ErrorDetail *struct{ Message string }
		}
		if err := decoder.Decode(&line); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if line.ErrorDetail != nil {
			return fmt.Errorf("%s%s", line.ErrorDetail.Message, &said)
		}
		fmt.Fprint(&said, line.Stream)
	}
}
