// The server of a module that is not Proofbox's. It knows nothing of labs.
package main

import (
	"log"
	"net/http"
)

func main() {
	log.Fatal(http.ListenAndServe(":80", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
}
