package raw

// Flags of MariaDB's GTID event.
const (
	mariaStandalone = 0x01
	mariaUndoable   = 0x04
	mariaPreparedXA = 0x40
)

// nesting finds where transactions begin and end.
type nesting struct {
	open bool
	// explicit is set in a transaction that runs until a commit, and not in one that is a single statement.
	explicit bool
}

// follow sets e.Control, e.Opens and e.Closes.
func (n *nesting) follow(e *Event) error {
	wasOpen := n.open
	switch e.Type {
	case typeFormat: // a transaction never spans files
		*n = nesting{}
	case typeGTID, typeAnonymousGTID, typeTaggedGTID:
		wasOpen, *n = false, nesting{open: true}
	case typeMariaGTID:
		f := fields{rest: e.Body}
		f.bytes(8 + 4)
		flags := f.int(1)
		wasOpen, *n = false, nesting{open: true, explicit: flags&mariaStandalone == 0}
		if flags&mariaPreparedXA != 0 {
			e.Control = XAStart
		} else if flags&(mariaStandalone|mariaUndoable) == 0 {
			e.Control = MayRollBack
		}
	case TypeXID, TypeXAPrepare:
		*n = nesting{}
	case TypeQuery, TypeLoadQuery:
		query, err := e.Query()
		if err != nil {
			return err
		}
		e.Control, _ = query.Control()
		switch {
		case e.Control == Begin || e.Control == XAStart:
			*n = nesting{open: true, explicit: true}
		case e.Control == Commit || e.Control == Rollback || !n.explicit:
			*n = nesting{}
		}
	case TypeIntVar, TypeRand, TypeUserVar, TypeTableMap, TypeRowsQuery, TypeAnnotateRows, typeBeginLoad:
		n.open = true
	}
	e.Opens, e.Closes = n.open && !wasOpen, !n.open
	return nil
}

// XID returns the transaction id in an event of TypeXID.
func (e *Event) XID() uint64 {
	f := fields{rest: e.Body}
	return f.uint(8)
}

// CommitsAtOnce reports whether an event of TypeXAPrepare stands for XA COMMIT ... ONE PHASE.
func (e *Event) CommitsAtOnce() bool { return len(e.Body) > 0 && e.Body[0] != 0 }
