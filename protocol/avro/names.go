package avro

// FieldName is what a column is called in a schema.
func FieldName(column string) string { return legalName(column) }
