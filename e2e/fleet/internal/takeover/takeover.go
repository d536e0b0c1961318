// Package takeover lets a second copy of the calling program run as a process of one of the fleet's clusters.
package takeover

import (
	"encoding/json"
	"fmt"
	"os"
)

// Variable names the environment variable that holds a process's configuration, of the type C.
type Variable[C any] string

// Set returns the entry of an environment under which a copy of this program is that process.
func (v Variable[C]) Set(config C) string {
	text, _ := json.Marshal(config) // A configuration holds only strings, which always encode.
	return string(v) + "=" + string(text)
}

// Run returns at once unless this program is such a copy. Then it calls run, and exits with the error that ends it.
func (v Variable[C]) Run(run func(C) error) {
	text := os.Getenv(string(v))
	if text == "" {
		return
	}
	var config C
	err := json.Unmarshal([]byte(text), &config)
	if err == nil {
		err = run(config)
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}
