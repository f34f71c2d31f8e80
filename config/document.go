package config

import (
	"slices"

	"github.com/tailscale/hujson"
)

// object is a JSON object that is edited in place. A nil one is empty, and cannot be set.
type object hujson.Object

// asObject returns nil for a value that is not an object.
func asObject(value *hujson.Value) *object {
	if value == nil {
		return nil
	}
	o, _ := value.Value.(*hujson.Object)
	return (*object)(o)
}

func (o *object) names() (names []string) {
	if o != nil {
		for _, m := range o.Members {
			names = append(names, literal(m.Name).String())
		}
	}
	return names
}

func (o *object) get(name string) *hujson.Value {
	if i := slices.Index(o.names(), name); i >= 0 {
		return &o.Members[i].Value
	}
	return nil
}

func (o *object) child(name string) *object { return asObject(o.get(name)) }

func (o *object) set(name string, value hujson.Value) {
	if held := o.get(name); held != nil {
		*held = value
		return
	}
	o.Members = append(o.Members, hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: value})
}

func (o *object) remove(name string) {
	if i := slices.Index(o.names(), name); i >= 0 {
		o.Members = slices.Delete(o.Members, i, i+1)
	}
}

// merge lays value over the key: objects merge key by key, and anything else is replaced.
func (o *object) merge(name string, value hujson.Value) {
	under, over := o.child(name), asObject(&value)
	if under == nil || over == nil {
		o.set(name, value.Clone())
		return
	}
	for _, key := range over.names() {
		under.merge(key, *over.get(key))
	}
}

func (o *object) value() hujson.Value { return hujson.Value{Value: (*hujson.Object)(o)} }
