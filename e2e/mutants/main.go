// Command mutants breaks Atoll's safeguards one at a time, and shows that the simulation catches each. It changes no
// file: the broken source reaches the compiler through an overlay. Run it from the root of the repository.
//
//	go run ./e2e/mutants [NAME...]            # run the simulation against each
//	go run ./e2e/mutants -build DIR [NAME...] # build DIR/atoll-NAME instead, for the chaos run
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func main() {
	build := flag.String("build", "", "build a broken atoll for each mutant in this directory, and run nothing")
	seeds := flag.Int("seeds", 3_000, "the most seeds to try against each mutant")
	flag.Parse()
	if err := run(flag.Args(), *build, *seeds); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(names []string, build string, seeds int) error {
	var known []string
	for _, m := range mutants {
		known = append(known, m.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return fmt.Errorf("there is no mutant %q: use one of %s", name, strings.Join(known, ", "))
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(mutants), func(m mutant) bool { return len(names) > 0 && !slices.Contains(names, m.name) })
	dir, err := os.MkdirTemp("", "atoll-mutants-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // It is in the system's temporary directory.

	try := func(m mutant) error { return m.build(dir, build) }
	if build == "" {
		binary := filepath.Join(dir, "sim.test")
		if err := compile(dir, chosen, fmt.Sprintf("os.Getenv(%q)", switchVariable), "test", "-c", "-vet=off", "-o", binary, "./e2e/sim"); err != nil {
			return err
		}
		try = func(m mutant) error { return m.simulate(binary, seeds) }
	}
	var errs []error
	for _, m := range chosen {
		fmt.Printf("%s: %s\n", m.name, m.breaks)
		errs = append(errs, try(m))
	}
	return errors.Join(errs...)
}

// switchVariable names the active mutant in the environment of the simulation.
const switchVariable = "ATOLL_MUTANT"

// compile runs a go command on source that has the mutants in it.
func compile(dir string, mutants []mutant, active, verb string, args ...string) error {
	flag, err := overlay(".", dir, mutants, active)
	if err != nil {
		return err
	}
	if out, err := exec.Command("go", append([]string{verb, flag}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("compile the mutants: %w\n%s", err, out)
	}
	return nil
}

func (m mutant) build(dir, into string) error {
	binary := filepath.Join(into, "atoll-"+m.name)
	if err := compile(dir, []mutant{m}, strconv.Quote(m.name), "build", "-o", binary, "./cmd/atoll"); err != nil {
		return err
	}
	fmt.Printf("  built %s\n", binary)
	return nil
}

var brokenPromise = regexp.MustCompile(`seed \d+: at \S+: [A-Z].*`)

func (m mutant) simulate(binary string, seeds int) error {
	cmd := exec.Command(binary, "-test.run=^TestPromises", "-failures=1", "-promise="+m.promise, fmt.Sprint("-seeds=", seeds))
	cmd.Env = append(os.Environ(), switchVariable+"="+m.name)
	out, err := cmd.CombinedOutput()
	caught := brokenPromise.Find(out)
	switch {
	case err == nil:
		return fmt.Errorf("%s survived %d seeds", m.name, seeds)
	case caught == nil:
		return fmt.Errorf("%s: the simulation failed, and not by breaking that promise: %w\n%s", m.name, err, out)
	}
	fmt.Printf("  caught by %s\n", caught)
	return nil
}
