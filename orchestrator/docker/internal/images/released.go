//go:build release

package images

import "embed"

// released holds the Linux programs that scripts/dist builds.
//
//go:embed released
var released embed.FS
