// Package scenarios tests Atoll as its users meet it, on real clusters. Package harness says how to run them.
package scenarios

import (
	"os"
	"testing"

	"github.com/atoll-dev/atoll/e2e/internal/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
