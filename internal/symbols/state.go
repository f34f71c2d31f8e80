package symbols

import (
	"slices"

	"warden/internal/symbols/summary"
)

func (b binding) is(flag summary.Flag) bool { return b.version != nil && b.item().Flags&flag != 0 }

// origin is bind, continued through declarations such as export default store.
func (v *version) origin(ref summary.Ref) binding {
	b := v.bind(ref, 0)
	for hops := 0; hops < maxHops && b.is(summary.Alias); hops++ {
		next := b.version.bind(b.item().Refs[0], 0)
		if next.version == nil {
			break
		}
		b = next
	}
	return b
}

// write makes today's state that ref names depend on writer, if code can change it in that way.
func (v *version) write(writer node, ref summary.Ref) {
	g := v.file.graph
	if ref.From == summary.Global {
		g.depend(g.global(ref.Name), writer)
		return
	}
	if ref.From == summary.Local && v.file.now != nil {
		v = v.file.now
	}
	for _, b := range []binding{v.bind(ref, 0), v.origin(ref)} {
		if b.version != nil && ref.Uses&summary.Write != 0 || b.is(summary.Stateful) {
			g.depend(b.version.node(b.index), writer)
		}
	}
}

func (v *version) linkWrites(writer node, item *summary.Item, writes summary.Use) {
	for _, ref := range item.Refs {
		if ref.Uses&writes != 0 {
			v.write(writer, ref)
		}
	}
}

// linkSureWrites makes state depend on an item that certainly writes it, and so on all that the item uses.
func (v *version) linkSureWrites(i int) {
	// What a component renders does not decide what it writes. Otherwise a navigator that sets a ref would tie every screen to every reader.
	if v.Items[i].Flags&summary.Renders != 0 {
		return
	}
	for _, ref := range v.Items[i].Refs {
		if ref.Uses&summary.Write != 0 || ref.Uses&summary.Mutate != 0 && v.origin(ref).is(summary.Collection) {
			v.write(v.node(i), ref)
		}
	}
}

// linkChangedWriters makes state depend on the changed items that may write it, or used to:
// themselves, or by calling a setter. For items that have not changed only sure writes
// count, as nearly everything may write something.
func (f *file) linkChangedWriters() {
	for _, v := range f.versions() {
		for i := range v.Items {
			if v.changed[i] {
				v.linkChangedWriter(i)
				v.linkThroughArguments(i)
				v.linkValueOfSetters(i)
			}
		}
	}
}

func (v *version) linkChangedWriter(i int) {
	writer, item := v.node(i), &v.Items[i]
	v.linkWrites(writer, item, summary.Write|summary.Touch)
	v.linkSetters(writer, item)
	for _, reached := range v.withHelpers(i) {
		for _, ref := range v.Items[reached].Refs {
			// An object of unknown origin may be any state of the module that is within reach.
			if ref.From == summary.Local && (ref.Uses&summary.Store != 0 || item.Flags&summary.WritesBlindly != 0) {
				ref.Uses &^= summary.Write
				v.write(writer, ref)
			}
		}
	}
}

func (v *version) linkSetters(writer node, caller *summary.Item) {
	for _, ref := range caller.Refs {
		if b := v.origin(ref); b.version != nil && ref.Uses&(summary.Invoke|summary.InvokeMember) != 0 {
			b.linkSetter(writer, ref)
		}
	}
}

// linkValueOfSetters links what is set by the items of the module that pass item i on.
func (v *version) linkValueOfSetters(i int) {
	for j := range v.Items {
		if slices.ContainsFunc(v.Items[j].Refs, func(ref summary.Ref) bool {
			return ref.From == summary.Local && ref.Name == v.Items[i].Name && ref.Uses&summary.Pass != 0
		}) {
			v.linkSetters(v.node(i), &v.Items[j])
		}
	}
}

// withHelpers returns item i and the items of its module that it calls, however indirectly.
func (v *version) withHelpers(i int) []int {
	items := []int{i}
	for at := 0; at < len(items); at++ {
		for _, ref := range v.Items[items[at]].Refs {
			next, declared := v.byName[ref.Name]
			if declared && ref.From == summary.Local && ref.Uses&summary.Invoke != 0 && !slices.Contains(items, next) {
				items = append(items, next)
			}
		}
	}
	return items
}

// linkSetter makes what the item or its method sets depend on caller, which uses it as call says.
func (b binding) linkSetter(caller node, call summary.Ref) {
	v, item := b.version, b.item()
	if call.Uses&summary.Invoke != 0 && !slices.ContainsFunc(item.Refs, func(ref summary.Ref) bool { return ref.Uses&summary.Invoke != 0 }) {
		v.linkWrites(caller, item, summary.Write) // it calls nothing else, so what it writes is what it is called for
	}
	stores := func(ref summary.Ref) bool {
		return ref.Uses&summary.Store != 0 && (ref.Member == call.Member || call.From == summary.Local || call.Name == summary.Namespace)
	}
	for _, ref := range item.Refs {
		// A function that adds to a registry as part of other work is no setter.
		if stores(ref) && (ref.Member != "" || !v.bind(ref, 0).is(summary.Collection)) {
			ref.Uses |= summary.Write
			v.write(caller, ref)
		}
		if ref.Uses&summary.LoadCall == 0 {
			continue
		}
		// An instance has the methods of its class or factory. Names from one destructuring share a hash, and their state.
		if maker := v.origin(ref).item(); maker != nil && slices.ContainsFunc(maker.Refs, stores) {
			for i := range v.Items {
				if i == b.index || v.Items[i].Hash == item.Hash {
					v.file.graph.depend(v.node(i), caller)
				}
			}
		}
	}
}

// linkThroughArguments links the state that is handed to a function of the module that may change it,
// where item i is that function or its caller.
func (v *version) linkThroughArguments(i int) {
	for caller := range v.Items {
		if caller != i && v.Items[i].Flags&summary.WritesBlindly == 0 {
			continue
		}
		if slices.ContainsFunc(v.Items[caller].Refs, func(ref summary.Ref) bool {
			callee, declared := v.byName[ref.Name]
			return declared && ref.From == summary.Local && ref.Uses&summary.Invoke != 0 &&
				(caller == i || callee == i) && v.Items[callee].Flags&summary.WritesBlindly != 0
		}) {
			v.linkWrites(v.node(i), &v.Items[caller], summary.Pass)
		}
	}
}
