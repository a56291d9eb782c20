package snapshot

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
	"github.com/canal-server/canal-server/internal/change"
)

// query selects the rows after a key, or from the start, that meet a condition, which may be empty.
func (t *table) query(after []string, condition string) string {
	selected := t.selected
	var conditions, order []string
	if condition != "" && t.scanning {
		selected += ", " + enclosed(condition) + " IS TRUE"
	} else if condition != "" {
		conditions = append(conditions, enclosed(condition))
	}
	// Spelled out, as MySQL uses no index for a comparison of tuples.
	var alternatives []string
	equalSoFar := ""
	for i, part := range t.key {
		column := &t.definition.Columns[part.Column]
		name, direction := t.name.Quoted()+"."+model.Quote(column.Name), ""
		if part.Descending {
			direction = " DESC"
		}
		if order = append(order, name+direction); after != nil {
			alternatives, equalSoFar = append(alternatives, equalSoFar+beyond(name, column, part.Descending, after[i])), equalSoFar+name+" = "+after[i]+" AND "
		}
	}
	if after != nil {
		conditions = append(conditions, "("+strings.Join(alternatives, " OR ")+")")
	}
	query := "SELECT " + selected + " FROM " + t.name.Quoted()
	if conditions != nil {
		query += " WHERE " + strings.Join(conditions, " AND ")
	}
	if order != nil {
		query += fmt.Sprintf(" ORDER BY %s LIMIT %d", strings.Join(order, ", "), t.limit)
	}
	return query
}

// beyond compares a column with a literal. An ENUM's later values are listed, as servers seek in its index only by equality.
func beyond(name string, c *change.Column, descending bool, literal string) string {
	const longestList = 1000
	index, _ := strconv.Atoi(literal)
	first, last, comparison := index+1, strings.Count(c.Declared, "','")+1, " > "
	if descending {
		first, last, comparison = 0, index-1, " < "
	}
	if c.Type != "enum" || last-first > longestList {
		return name + comparison + literal
	}
	if first > last {
		// False, but not plainly: left with one equality, the server would sort all the rows that have that value.
		return name + " = 0 AND " + name + " + 0 < 0"
	}
	var list []string
	for i := first; i <= last; i++ {
		list = append(list, strconv.Itoa(i))
	}
	return name + " IN (" + strings.Join(list, ", ") + ")"
}

// literals spells a key, given the text of each part, as SQL that compares with its columns as the index does.
func (t *table) literals(key [][]byte) (literals []string) {
	for i, part := range t.key {
		literal := string(key[i])
		switch c := t.definition.Columns[part.Column]; c.Type {
		case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "bit", "enum", "set", "year":
		case "float", "double":
			if !strings.Contains(literal, "e") {
				literal += "e0"
			}
		case "date", "time", "datetime", "timestamp", "uuid", "inet4", "inet6":
			literal = "'" + literal + "'"
		default:
			literal = fmt.Sprintf("X'%x'", key[i])
			if c.Charset != "" {
				literal = "_" + strings.TrimSuffix(c.Charset, "mb3") + " " + literal
			}
		}
		literals = append(literals, literal)
	}
	return literals
}

// enclosed ends with a line of its own, since the condition may end in a comment.
func enclosed(condition string) string { return "(" + condition + "\n)" }
