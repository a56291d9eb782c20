package ddl

import "github.com/canal-server/canal-server/instance/schema/model"

func (r *reader) database() model.Name {
	r.Subject = model.Name{Schema: r.name()}
	if r.Subject.Schema == "" {
		r.fail(r.unexpected("a database name"))
	}
	return r.Subject
}

func (r *reader) createDatabase(replace bool) {
	r.Kind = DatabaseDDL
	ifNotExists := r.accept("IF NOT EXISTS")
	name := r.database()
	if replace {
		r.add(dropDatabase{name})
	}
	chosen, _ := r.databaseDefault()
	r.add(createDatabase{name: name, collation: chosen, ifNotExists: ifNotExists})
}

func (r *reader) alterDatabase() {
	r.Subject = model.Name{Schema: r.session.Schema}
	if !r.at("DEFAULT|CHARACTER|CHAR|COLLATE|READ", "? =", "? <string>") {
		r.database()
	}
	if chosen, given := r.databaseDefault(); given {
		r.add(alterDatabase{name: r.Subject, collation: chosen})
	}
}

// databaseDefault reads a database's options and returns its collation, which is the server's unless one is given.
func (r *reader) databaseDefault() (_ collation, given bool) {
	var choice charsetChoice
	for !r.done() {
		if !choice.read(&r.scanner) {
			r.take()
		}
	}
	r.fail(choice.err)
	return choice.or(collation{model.CharsetOf(r.session.ServerCharset), r.session.ServerCaseSensitive}), choice.given
}
