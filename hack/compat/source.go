package main

import (
	"errors"
	"go/ast"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// publicFolders hold the Go API, apart from what is under an internal folder.
var publicFolders = []string{"apis", "pkg/client", "e2e/fleet"}

// source is the type-checked code of the programs and of the Go API.
type source struct {
	module   string
	packages []*packages.Package
}

func loadSource(dir string) (*source, error) {
	patterns := []string{"./cmd/..."}
	for _, folder := range publicFolders {
		patterns = append(patterns, "./"+folder+"/...")
	}
	// The module's own packages are listed first, so that only they are parsed. Others come from the build cache.
	roots, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedModule}, patterns...)
	if err != nil {
		return nil, err
	}
	s := &source{}
	var own []string
	for pkg := range packages.Postorder(roots) {
		if pkg.Module != nil && pkg.Module.Main {
			s.module, own = pkg.Module.Path, append(own, pkg.PkgPath)
		}
	}
	if s.packages, err = packages.Load(&packages.Config{Dir: dir, Mode: packages.LoadSyntax}, own...); err != nil {
		return nil, err
	}
	for _, pkg := range s.packages {
		for _, failure := range pkg.Errors {
			err = errors.Join(err, failure)
		}
	}
	return s, err
}

// importing returns the packages that import a path.
func (s *source) importing(path string) []*packages.Package {
	return slices.DeleteFunc(slices.Clone(s.packages), func(pkg *packages.Package) bool { return pkg.Imports[path] == nil })
}

// calls returns the function calls under a node.
func calls(root ast.Node) (found []*ast.CallExpr) {
	for node := range ast.Preorder(root) {
		if call, ok := node.(*ast.CallExpr); ok {
			found = append(found, call)
		}
	}
	return found
}

func (s *source) api() *apidiff.Module {
	module := &apidiff.Module{Path: s.module}
	for _, pkg := range s.packages {
		path := strings.TrimPrefix(pkg.PkgPath, s.module) + "/"
		public := slices.ContainsFunc(publicFolders, func(folder string) bool { return strings.HasPrefix(path, "/"+folder+"/") })
		if public && !strings.Contains(path, "/internal/") {
			module.Packages = append(module.Packages, pkg.Types)
		}
	}
	return module
}

func (b *breaks) compareAPI(old, cur *apidiff.Module) {
	for _, change := range apidiff.ModuleChanges(old, cur).Changes {
		if !change.Compatible {
			b.add("Go API", "%s", change.Message)
		}
	}
}
