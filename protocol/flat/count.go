package flat

// Rows is the number of rows in the last row change appended.
func (e *Encoder) Rows() int { return e.rows.Count }
