package main

import (
	"go/ast"
	"go/types"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// output is one value that a command prints as JSON.
type output struct {
	// name is the file that prints it and the name of its type, as in "status.go Overview".
	name string
	// fields maps each path in the JSON to its type, with optional after it if the field may be left out.
	fields map[string]string
}

const optional = ", optional"

// outputs reads the types that are printed, since any one run leaves optional fields out. A printer is a function that
// takes a value of any type and encodes it as JSON. An output is what the programs' code for commands gives to a printer.
func (s *source) outputs() (found []output) {
	printers := s.printers()
	for _, pkg := range s.importing("github.com/spf13/cobra") {
		for _, file := range pkg.Syntax {
			for _, call := range calls(file) {
				position, prints := printers[typeutil.Callee(pkg.TypesInfo, call)]
				if !prints {
					continue
				}
				for _, t := range concrete(pkg.TypesInfo, pkg.TypesInfo.TypeOf(call.Args[position])) {
					o := output{filepath.Base(pkg.Fset.File(file.Pos()).Name()) + " " + shortName(t), map[string]string{}}
					o.describe("$", t, "", nil)
					found = append(found, o)
				}
			}
		}
	}
	return found
}

// printers returns each printer, with the position of the parameter that it encodes.
func (s *source) printers() map[types.Object]int {
	found := map[types.Object]int{}
	for _, pkg := range s.importing("encoding/json") {
		for _, object := range pkg.TypesInfo.Defs {
			function, ok := object.(*types.Func)
			if !ok {
				continue
			}
			for position, param := range slices.Collect(function.Signature().Params().Variables()) {
				if types.IsInterface(param.Type()) && slices.ContainsFunc(pkg.Syntax, func(file *ast.File) bool { return encodes(pkg.TypesInfo, file, param) }) {
					found[function] = position
				}
			}
		}
	}
	return found
}

// encodes reports whether a file gives a variable to encoding/json to encode.
func encodes(info *types.Info, file *ast.File, variable *types.Var) bool {
	return slices.ContainsFunc(calls(file), func(call *ast.CallExpr) bool {
		callee := typeutil.StaticCallee(info, call)
		if callee == nil || callee.Pkg().Path() != "encoding/json" || !slices.Contains([]string{"Marshal", "MarshalIndent", "Encode"}, callee.Name()) {
			return false
		}
		name, ok := call.Args[0].(*ast.Ident)
		return ok && info.Uses[name] == variable
	})
}

// concrete returns a type, or for an interface with methods the structs that implement it among those that a package uses.
func concrete(info *types.Info, t types.Type) []types.Type {
	methods, ok := t.Underlying().(*types.Interface)
	if !ok {
		return []types.Type{t}
	}
	found := map[types.Type]bool{}
	for _, expr := range info.Types {
		used := expr.Type
		if results, ok := used.(*types.Tuple); ok && results.Len() > 0 {
			used = results.At(0).Type()
		}
		used = pointedTo(used)
		if _, isStruct := used.Underlying().(*types.Struct); isStruct && !methods.Empty() && types.Implements(types.NewPointer(used), methods) {
			found[used] = true
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b types.Type) int { return strings.Compare(a.String(), b.String()) })
}

// pointedTo returns what a pointer points to, and any other type as it is.
func pointedTo(t types.Type) types.Type {
	if pointer, ok := t.Underlying().(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}

func shortName(t types.Type) string {
	name, _, _ := strings.Cut(types.TypeString(t, func(*types.Package) string { return "" }), "{")
	return strings.TrimPrefix(name, "*")
}

// describe records what encoding/json makes of a type at a path. within holds the types that contain it.
func (o output) describe(path string, t types.Type, presence string, within []types.Type) {
	t = pointedTo(t)
	methods := types.NewMethodSet(types.NewPointer(t))
	if slices.Contains(within, t) || methods.Lookup(nil, "MarshalJSON") != nil || methods.Lookup(nil, "MarshalText") != nil {
		o.fields[path] = shortName(t) + presence
		return
	}
	within, kind := append(slices.Clip(within), t), "any"
	switch t := t.Underlying().(type) {
	case *types.Struct:
		kind = "object"
		o.describeFields(path, t, within)
	case *types.Map:
		kind = "map"
		o.describe(path+".*", t.Elem(), "", within)
	case *types.Slice:
		kind = "array"
		o.describe(path+"[]", t.Elem(), "", within)
	case *types.Basic:
		if kind = t.Name(); t.Info()&types.IsInteger != 0 {
			kind = "integer"
		}
	}
	o.fields[path] = kind + presence
}

func (o output) describeFields(path string, t *types.Struct, within []types.Type) {
	for i := range t.NumFields() {
		field := t.Field(i)
		name, options, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get("json"), ",")
		presence := ""
		if strings.Contains(options, "omit") {
			presence = optional
		}
		switch {
		case field.Embedded() && name == "":
			o.describe(path, field.Type(), "", within)
		case !field.Exported() || name == "-":
		case name == "":
			o.describe(path+"."+field.Name(), field.Type(), presence, within)
		default:
			o.describe(path+"."+name, field.Type(), presence, within)
		}
	}
}

// compareOutputs holds each old output against the one of its name. If its file or type was renamed, any output that
// keeps all its fields will do.
func (b *breaks) compareOutputs(old, cur []output) {
	for _, was := range old {
		if i := slices.IndexFunc(cur, func(now output) bool { return now.name == was.name }); i >= 0 {
			*b = append(*b, was.lostIn(cur[i])...)
		} else if !slices.ContainsFunc(cur, func(now output) bool { return len(was.lostIn(now)) == 0 }) {
			b.add("JSON of "+was.name, "no command prints it any more")
		}
	}
}

func (o output) lostIn(cur output) (b breaks) {
	compareEach(&b, "JSON of "+o.name+" ", o.fields, cur.fields, func(where, old, cur string) {
		if old != cur+optional {
			b.same(where, "type", old, cur)
		}
	})
	return b
}
