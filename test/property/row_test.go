package property

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/canal-server/canal-server/instance/schema/model"
	canalpb "github.com/canal-server/canal-server/proto"
)

// row has a line for each column: its name, type, place in the key and value.
// The stream and SELECT must give the same text, so numbers are written in one notation.
type row string

func streamedRow(image []*canalpb.Column) row {
	var text strings.Builder
	for _, c := range image {
		writeCell(&text, c.GetName(), c.GetMysqlType(), c.GetIsKey(), c.GetIsNull(), c.GetValue())
	}
	return row(text.String())
}

func selectedRow(columns []model.Column, values [][]byte) row {
	var text strings.Builder
	for i, c := range columns {
		value := string(values[i])
		if c.Type == "json" {
			value = strings.ReplaceAll(value, "\x1f", `\u001f`) // MySQL 5.7 forgets to escape it
		} else if c.Charset == "" {
			value = latin1(values[i])
		}
		writeCell(&text, c.Name, c.Declared, c.Key, values[i] == nil, value)
	}
	return row(text.String())
}

// selectExpression asks for a column in the terms of the stream, and with every digit.
func selectExpression(c model.Column) string {
	name := model.Quote(c.Name)
	switch c.Type {
	case "bit", "enum", "set":
		return "CAST(" + name + " AS UNSIGNED)"
	case "float", "double":
		return name + " * 1e0"
	}
	return name
}

func latin1(b []byte) string {
	runes := make([]rune, len(b))
	for i := range b {
		runes[i] = rune(b[i])
	}
	return string(runes)
}

func writeCell(text *strings.Builder, name, declared string, key, null bool, value string) {
	dataType, _, _ := strings.Cut(strings.ReplaceAll(declared, "(", " "), " ")
	if dataType == "enum" || dataType == "set" {
		declared = dataType // MySQL 5.7 can garble its own list of members in UCS-2
	}
	if value = strconv.Quote(normalValue(dataType, value)); null {
		value = "NULL"
	}
	fmt.Fprintf(text, "%s %s key=%t: %s\n", name, declared, key, value)
}

func normalValue(dataType, value string) string {
	switch dataType {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "decimal":
		if n, ok := new(big.Rat).SetString(trimZeroFill(value)); ok {
			return n.RatString()
		}
	case "float":
		return normalFloat(value, 32)
	case "double":
		return normalFloat(value, 64)
	case "json":
		return normalJSON(value)
	}
	// A server that is not strict may store part of a character, or a surrogate. The stream has U+FFFD for those.
	return strings.ReplaceAll(strings.ToValidUTF8(value, ""), "\uFFFD", "")
}

func trimZeroFill(number string) string {
	for len(number) > 1 && number[0] == '0' && number[1] != '.' {
		number = number[1:]
	}
	return number
}

func normalFloat(value string, bits int) string {
	f, err := strconv.ParseFloat(value, bits)
	switch {
	case err != nil:
		return value
	case f == math.Trunc(f) && math.Abs(f) <= 1e15: // in JSON, MySQL 5.7 prints these as integers; MariaDB prints -0 as 0
		return strconv.FormatInt(int64(f), 10)
	}
	return strconv.FormatFloat(f, 'e', -1, bits)
}

func normalJSON(document string) string {
	if !json.Valid([]byte(document)) {
		return "not JSON: " + document
	}
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	var tokens []string
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		switch token := token.(type) {
		case string:
			tokens = append(tokens, strconv.Quote(token))
		case json.Number:
			if token == "-0" || strings.ContainsAny(string(token), ".eE") {
				token = json.Number(normalFloat(string(token), 64))
			}
			tokens = append(tokens, string(token))
		default:
			tokens = append(tokens, fmt.Sprint(token))
		}
	}
	return strings.Join(tokens, " ")
}
