package charset

var differences = map[string][]difference{}
