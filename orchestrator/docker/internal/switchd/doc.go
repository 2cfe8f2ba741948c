// Package switchd is a lab's switch: the one privileged container. It starts and watches the nodes,
// carries their packets, speaks to them from inside their namespaces, and removes a leased lab when its
// owner has gone.
package switchd
