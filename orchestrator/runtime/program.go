package runtime

import "time"

// Program is a user's own software in one node, with its templates filled in.
// Exactly one of Image, Build, Go and Adopted is set.
type Program struct {
	Image      string            `json:"image,omitempty"`
	Build      string            `json:"build,omitempty"` // a folder with a Dockerfile
	Dockerfile string            `json:"dockerfile,omitempty"`
	BuildArgs  map[string]string `json:"build_args,omitempty"`
	Go         string            `json:"go,omitempty"`      // a main package, built for the container
	Dir        string            `json:"dir,omitempty"`     // where Go is built from
	Adopted    bool              `json:"adopted,omitempty"` // someone else starts the container; see Containers.Adopt

	Entrypoint []string          `json:"entrypoint,omitempty"` // nil keeps the image's
	Command    []string          `json:"command,omitempty"`    // as Docker's: arguments to the entry point
	Env        map[string]string `json:"env,omitempty"`
	User       string            `json:"user,omitempty"`
	Workdir    string            `json:"workdir,omitempty"`
	Hostname   string            `json:"hostname,omitempty"`
	Aliases    []string          `json:"aliases,omitempty"` // more names by which all nodes find it
	Files      []File            `json:"files,omitempty"`
	Volumes    []Volume          `json:"volumes,omitempty"`
	Ports      []Port            `json:"ports,omitempty"`
	CPUs       float64           `json:"cpus,omitempty"`
	Memory     int64             `json:"memory,omitempty"` // bytes

	Ready Ready `json:"ready,omitzero"`
	After []int `json:"after,omitempty"` // it starts once these nodes are ready
	Once  bool  `json:"once,omitempty"`  // it is ready when it has exited with status 0, which is no crash
}

// File is put into a node before its program first starts.
type File struct {
	Path    string `json:"path"`
	Content []byte `json:"content,omitempty"`
	Source  string `json:"source,omitempty"` // or a file or folder on the host, which is copied and never changed
}

// Volume is a folder that survives a restart.
type Volume struct {
	Path     string `json:"path"`
	Shared   string `json:"shared,omitempty"` // nodes that give the same name see the same folder
	Source   string `json:"source,omitempty"` // a folder on the host whose copy it starts as
	ReadOnly bool   `json:"read_only,omitempty"`
}

// Port is a node's TCP port, forwarded to the host's loopback.
type Port struct {
	Host int `json:"host,omitempty"` // 0 for any free port
	Node int `json:"node"`
}

// Ready says when a program is ready. With no check it is ready once it runs.
type Ready struct {
	Command []string      `json:"command,omitempty"` // succeeds in the node
	Port    int           `json:"port,omitempty"`    // accepts TCP connections
	Log     string        `json:"log,omitempty"`     // appears in its output
	Within  time.Duration `json:"within,omitempty"`  // 30 s if zero
}
