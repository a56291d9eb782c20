package model

import (
	"maps"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// scalarTypes are the numbers and times, by the codes that the binlog and a query's result give them.
var scalarTypes = map[byte]string{
	mysql.MYSQL_TYPE_TINY: "tinyint", mysql.MYSQL_TYPE_SHORT: "smallint", mysql.MYSQL_TYPE_INT24: "mediumint",
	mysql.MYSQL_TYPE_LONG: "int", mysql.MYSQL_TYPE_LONGLONG: "bigint", mysql.MYSQL_TYPE_BIT: "bit",
	mysql.MYSQL_TYPE_FLOAT: "float", mysql.MYSQL_TYPE_DOUBLE: "double", mysql.MYSQL_TYPE_NEWDECIMAL: "decimal",
	mysql.MYSQL_TYPE_YEAR: "year", mysql.MYSQL_TYPE_DATE: "date", mysql.MYSQL_TYPE_TIME: "time", mysql.MYSQL_TYPE_TIME2: "time",
	mysql.MYSQL_TYPE_DATETIME: "datetime", mysql.MYSQL_TYPE_DATETIME2: "datetime",
	mysql.MYSQL_TYPE_TIMESTAMP: "timestamp", mysql.MYSQL_TYPE_TIMESTAMP2: "timestamp",
}

var otherTypes = map[byte]string{
	mysql.MYSQL_TYPE_ENUM: "enum", mysql.MYSQL_TYPE_SET: "set", mysql.MYSQL_TYPE_JSON: "json",
	mysql.MYSQL_TYPE_GEOMETRY: "geometry", mysql.MYSQL_TYPE_VECTOR: "vector",
}

// TypeOfCode returns the DATA_TYPE that a type code stands for. It is empty for a string, whose code does not say.
func TypeOfCode(code byte) string {
	if name, found := scalarTypes[code]; found {
		return name
	}
	return otherTypes[code]
}

// IsScalar reports whether a DATA_TYPE is a number or a time.
func IsScalar(dataType string) bool {
	return slices.Contains(slices.Collect(maps.Values(scalarTypes)), dataType)
}
