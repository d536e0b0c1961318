package main

import (
	"go/ast"
	"go/constant"
	"go/types"
	"regexp"
	"slices"
	"strings"
)

const prometheusPath = "github.com/prometheus/client_golang/prometheus"

var (
	metricName = regexp.MustCompile(`^atoll_\w+$`)
	labelName  = regexp.MustCompile(`^[a-z_]\w*$`)
	metricKind = regexp.MustCompile(`gauge|counter|histogram|summary`)
)

type metric struct {
	// kind is empty if the function that declares the metric does not name one.
	kind   string
	labels []string
}

// metrics reads the declarations, since a running process shows only the metrics that have a series. A declaration is a
// call that is given a metric's name. Its other constant strings that could be label names are the labels.
func (s *source) metrics() map[string]metric {
	found := map[string]metric{}
	for _, pkg := range s.importing(prometheusPath) {
		for _, file := range pkg.Syntax {
			for _, call := range calls(file) {
				words := constantStrings(pkg.TypesInfo, call.Args)
				i := slices.IndexFunc(words, metricName.MatchString)
				if i < 0 {
					continue
				}
				name := words[i]
				labels := slices.DeleteFunc(words, func(word string) bool { return word == name || !labelName.MatchString(word) })
				slices.Sort(labels)
				found[name] = metric{metricKind.FindString(strings.ToLower(types.ExprString(call.Fun))), labels}
			}
		}
	}
	return found
}

// constantStrings returns the constant strings among some expressions, and in the literals among them.
func constantStrings(info *types.Info, exprs []ast.Expr) (words []string) {
	for _, expr := range exprs {
		if field, ok := expr.(*ast.KeyValueExpr); ok {
			expr = field.Value
		}
		if literal, ok := expr.(*ast.CompositeLit); ok {
			words = append(words, constantStrings(info, literal.Elts)...)
		} else if value := info.Types[expr].Value; value != nil && value.Kind() == constant.String {
			words = append(words, constant.StringVal(value))
		}
	}
	return words
}

// compareMetric counts a new label as a break too, since it splits the series that alerts and joins expect.
func (b *breaks) compareMetric(where string, old, cur metric) {
	if old.kind != "" && cur.kind != "" {
		b.same(where, "type", old.kind, cur.kind)
	}
	b.same(where, "labels", strings.Join(old.labels, ","), strings.Join(cur.labels, ","))
}
