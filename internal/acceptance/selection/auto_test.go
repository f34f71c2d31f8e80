package selection

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"warden/affected"
)

func taps(ids ...string) string {
	flow := maestroFlow
	for _, id := range ids {
		flow += fmt.Sprintf("- tapOn:\n    id: '%s'\n", id)
	}
	return flow
}

func view(ids ...string) string {
	return `export default () => <><V testID="` + strings.Join(ids, `" /><V testID="`) + `" /></>;` + "\n"
}

// navigatorApp has the flows cart, help and pay, which each know the screen of that name. A file that more sets to "" is left out.
func navigatorApp(suite string, more files) files {
	all := files{
		"warden.config.ts": "export default { e2e: { mobile: { autoEntries: true, " + suite + " } } };",
		"README.md":        "# app\n",
		"index.js":         imports("./src/nav", "./src/boot"),
		"src/boot.ts":      "export {};",
		"src/nav.tsx": `import Cart from "./cart"; import Help from "./help"; import Pay from "./pay";
export default () => <S.Navigator><S.Screen name="a" component={Cart} /><S.Screen name="b" component={Help} /><S.Screen name="c" component={Pay} /></S.Navigator>;`,
		"src/cart.tsx": view("cart"), "src/help.tsx": view("help"), "src/pay.tsx": view("pay"),
		"flows/cart.yaml": taps("cart"), "flows/help.yaml": taps("help"), "flows/pay.yaml": taps("pay"),
	}
	maps.Copy(all, more)
	maps.DeleteFunc(all, func(_, text string) bool { return text == "" })
	return all
}

// routedApp is navigatorApp with Expo's router in src/app.
func routedApp(more files) files {
	all := files{
		"package.json": `{"main": "expo-router/entry", "dependencies": {"expo": "*"}}`,
		"index.js":     "", "src/nav.tsx": "", "src/cart.tsx": "", "src/help.tsx": "", "src/pay.tsx": "",
		"src/app/_layout.tsx": emptyScreen, "src/app/(shop)/_layout.tsx": emptyScreen,
		"src/app/(shop)/cart/[id].tsx": view("cart"), "src/app/help/index.tsx": view("help"), "src/app/pay.tsx": view("pay"),
	}
	maps.Copy(all, more)
	return navigatorApp("", all)
}

type autoCase struct {
	name         string
	files        files
	change, args string
	want         string // as in a scenario
	explains     string
}

func runAuto(t *testing.T, cases []autoCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			want := fields(c.want, ":")
			if !strings.Contains(c.want, ":") {
				want = map[string]string{"ios": c.want}
			}
			const helpers = `edit() { for f; do echo 'console.log("changed");' >> "$f"; done; }
swap() { sed "$1" "$2" > "$WORK/swapped"; cp "$WORK/swapped" "$2"; }
`
			w := newWorkspace(t, c.files, "")
			w.check(helpers+c.change, map[string]string{"args": c.args}, want)
			if c.args == "" {
				c.args = "--base main"
			}
			if got := w.warden(append([]string{"affected", "--explain"}, strings.Fields(c.args)...)...); !strings.Contains(got.stdout, c.explains) {
				t.Errorf("want %q in:\n%s", c.explains, got.stdout)
			}
		})
	}
}

const everyFlow = "cart help pay"

func TestWhyBlamesNoFileForAnIDThatIsMissingAlready(t *testing.T) {
	w := newWorkspace(t, navigatorApp("", files{"flows/help.yaml": taps("help", "nowhere")}), "")
	if got := w.warden("affected", "--files", "src/cart.tsx", "--explain").stdout; !strings.Contains(got, "● help") {
		t.Errorf("a file that has changed may have had the id:\n%s", got)
	}
	if got := w.warden("why", "src/cart.tsx").stdout; strings.Contains(got, "● help") || !strings.Contains(got, "● cart") {
		t.Errorf("want only cart in:\n%s", got)
	}
}

func TestAutoEvidence(t *testing.T) {
	// In each, the flow help comes to use the cart screen too.
	usesCart := func(name string, more files) autoCase {
		return autoCase{name: name, files: navigatorApp("", more), change: "edit src/cart.tsx", want: "cart help", explains: "2 of 3 flow(s)  (base main, 1 changed file(s))\n  ● cart  required\n      import   src/cart.tsx  (an inferred entry)\n  ● help  required\n      import   src/cart.tsx  (an inferred entry)\n"}
	}
	inCart := func(name, id, code string) autoCase {
		return usesCart(name, files{"flows/help.yaml": taps(id), "src/cart.tsx": view("cart") + code, "src/ids.ts": `export const IDS = { row: { open: "open-row" } };`})
	}
	pages := files{
		"flows/help.yaml": "", "flows/pay.yaml": "",
		"flows/pages/index.ts": `export { default as Cart } from "./cart"; export * from "./pay";`,
		"flows/pages/cart.ts":  `class C { ids = { root: "cart" }; root = element(by.id(this.ids.root)); open = async () => { await this.root.tap(); } } export default new C();`,
		"flows/pages/pay.ts":   `export const Pay = { open() { return element(by.id("pay")); } };`,
		"flows/help.e2e.ts":    `import { Cart } from "./pages"; it("a", () => Cart.open());`,
		"flows/pay.e2e.ts":     `import { Pay } from "./pages"; it("a", () => Pay.open());`,
	}
	runAuto(t, []autoCase{
		inCart("a regular expression, in any case", `ROW-\d+`, `<V testID="row-12" />`),
		inCart("a template", "row-7", "<V testID={`row-${n}`} />"),
		inCart("a run-time part", "row-${output.n}", `<V testID={"row-" + n} />`),
		inCart("a conditional in another prop", "off", `<V closeTestID={on ? "on" : "off"} />`),
		inCart("a constant of another file", "open-row", `import { IDS } from "./ids"; <div data-testid={IDS.row.open} />`),
		usesCart("a nested selector", files{"flows/help.yaml": maestroFlow + "- assertVisible: { text: a, below: { containsChild: { id: cart } } }\n"}),
		usesCart("a subflow's variable", files{
			"flows/help.yaml": maestroFlow + "- runFlow: { file: parts/tap.yaml, env: { ID: cart } }\n", "flows/parts/tap.yaml": taps("${ID}"),
			"flows/pay.yaml": maestroFlow + "- runFlow: { file: parts/tap.yaml, env: { ID: pay } }\n",
		}),
		usesCart("Detox page objects behind one index", pages),
		usesCart("Playwright through a fixture's wrapper", files{
			"flows/help.yaml": "", "flows/help.e2e.ts": `import { test } from "./fixture"; test("a", async ({ app }) => { await app.tap("cart"); });`,
			"flows/fixture.ts": `class App { tap(id: string) { return this.page.getByTestId(id).click(); } pay() { this.tap("pay"); } }
export const test = base.extend({ app: ({ page }, use) => use(new App(page)) });`,
		}),
		usesCart("a prefix that is handed down", files{
			"flows/help.yaml": taps("cart.input"), "src/field.tsx": "export default ({ testID }) => <I testID={`${testID}.input`} />;",
			"src/cart.tsx": imports("./field") + view("cart"), "src/pay.tsx": imports("./field") + view("pay"),
		}),
		{name: "a step of one platform", change: "edit src/cart.tsx", want: "ios: cart\nandroid: cart help", files: navigatorApp("", files{
			"flows/help.yaml": taps("help") + "- runFlow: { when: { platform: Android }, commands: [{ tapOn: { id: cart } }] }\n",
		})},
		{name: "a testID of one platform", change: "edit src/pay.tsx", want: "ios: pay\nandroid: cart pay", files: navigatorApp("", files{"src/cart.android.tsx": view("other")})},
	})
}

func TestAutoLinks(t *testing.T) {
	opens := func(name, file, text string) autoCase {
		return autoCase{name: name, files: routedApp(files{"flows/pay.yaml": "", file: text}), change: "edit 'src/app/(shop)/cart/[id].tsx'", want: "cart pay", explains: "pay  required\n      import"}
	}
	linked := routedApp(files{"flows/help.yaml": taps("help") + "- openLink: shop://pay\n"})
	runAuto(t, []autoCase{
		opens("openLink", "flows/pay.yaml", maestroFlow+"- openLink: { link: 'shop://cart/${output.id}?from=mail' }\n"),
		opens("openURL", "flows/pay.e2e.ts", `await device.openURL({ url: "https://shop.example/cart/1" });`),
		opens("launchApp", "flows/pay.e2e.ts", `const url = "shop://cart/1"; await device.launchApp({ newInstance: true, url });`),
		opens("goto", "flows/pay.e2e.ts", "await page.goto(`${base}/cart/1`);"),
		{name: "a group's layout", files: routedApp(files{"flows/pay.yaml": taps("pay", "cart")}), change: "edit 'src/app/(shop)/_layout.tsx'", want: "cart pay"},
		{name: "a deleted route", files: linked, change: "rm src/app/pay.tsx", want: everyFlow, explains: `the route of the flow's link "shop://pay" was deleted or moved`},
		{name: "a moved route", files: linked, change: "git mv src/app/pay.tsx src/app/buy.tsx", want: everyFlow, explains: "was deleted or moved"},
		{name: "a deleted route with --files", files: linked, change: "rm src/app/pay.tsx", args: "--files src/app/pay.tsx", want: everyFlow, explains: "was deleted or moved"},
		{name: "an added route", files: linked, change: "edit src/app/new.tsx", want: everyFlow},
	})
}

func TestAutoScreens(t *testing.T) {
	shared := func(more files) files {
		all := files{"src/back.tsx": view("back"), "src/cart.tsx": imports("./back") + view("cart"), "src/pay.tsx": imports("./back") + view("pay")}
		maps.Copy(all, more)
		return navigatorApp("", all)
	}
	// The flow help knows the cart screen only by a component of it.
	registered := func(name, nav string) autoCase {
		return autoCase{name: name, change: "edit src/cart.tsx", want: "cart help", files: navigatorApp("", files{
			"index.js": imports("./src/App"), "src/nav.tsx": "", "src/App.tsx": imports("./pay") + nav,
			"src/screens.ts": `export { default as Cart } from "./cart"; export { default as Help } from "./help";`,
			"src/cart.tsx":   imports("./list") + view("cart"), "src/list.ts": imports("./row"), "src/row.tsx": view("row"), "flows/help.yaml": taps("row"),
		})}
	}
	runAuto(t, []autoCase{
		registered("through an index file", `import { Cart } from "./screens"; <S.Screen name="a" component={Cart} />`),
		registered("lazily", `const Cart = lazy(() => import("./cart")); createStackNavigator({ screens: { Cart } });`),
		registered("with no navigator", imports("./cart")),
		{name: "other evidence tells which screen", files: shared(files{"flows/cart.yaml": taps("cart", "back")}), change: "edit src/pay.tsx", want: "pay"},
		{name: "nothing tells which screen", files: shared(files{"flows/help.yaml": taps("help", "back")}), change: "edit src/pay.tsx", want: "help pay"},
		{name: "a screen that only wraps a component", change: "edit src/pay.tsx", want: "cart pay", files: shared(files{
			"src/cart.tsx": imports("./pane") + view("cart"), "src/pane.ts": imports("./back"), "src/pay.tsx": imports("./back"),
			"flows/cart.yaml": taps("cart", "back"), "flows/pay.yaml": taps("back"),
		})},
		{name: "a component outside the screens", change: "edit src/toast.tsx", want: "help", files: navigatorApp("", files{
			"index.js": imports("./src/nav", "./src/toast"), "src/toast.tsx": imports("./text"), "src/text.tsx": view("toast"), "flows/help.yaml": taps("help", "toast"),
		})},
		{name: "navigating to a screen registers none", change: "edit src/cart.tsx", want: "cart", files: navigatorApp("", files{
			"src/names.ts": `export enum Names { Pay = "pay" } export default { HELP: name() };`,
			"src/cart.tsx": view("cart") + `import All, { Names } from "./names"; go({ screen: Names.Pay }, { screen: All.HELP });`,
		})},
		{name: "a navigator's own testID does not bring every screen", files: withTabs(), change: "edit src/cart.tsx", want: "cart"},
		{name: "a navigator counts for every flow", files: withTabs(), change: "edit src/nav.tsx", want: everyFlow, explains: "the app's root or a navigator"},
	})
}

func withTabs() files {
	all := navigatorApp("", files{"flows/help.yaml": taps("help", "tab")})
	all["src/nav.tsx"] += `export const options = { tabBarTestID: "tab" };`
	return all
}

func TestAutoKeepsCoverage(t *testing.T) {
	helpIs := func(suite, flow string) files {
		return navigatorApp(suite, files{"flows/help.yaml": flow, "src/help.tsx": view("help", "a", "b", "c", "d")})
	}
	const editCart, written = "edit src/cart.tsx", `flows: { help: { entries: ["src/pay.tsx"] } }`
	onlyHelp := navigatorApp(`autoEntries: false, flows: { help: { entries: "auto" }, "{cart,pay}": { entries: ["src/cart.tsx"] } }`, nil)
	runAuto(t, []autoCase{
		{name: "no evidence", files: helpIs("", maestroFlow), change: editCart, want: "cart help", explains: "it has no id or link that matches the app"},
		{name: "no evidence, though unmapped flows are skipped", files: helpIs(`unmapped: "skip"`, maestroFlow), change: editCart, want: "cart help"},
		{name: "a fifth unmatched", files: helpIs("", taps("a", "b", "c", "d", "gone")), change: editCart, want: "cart"},
		{name: "over a fifth unmatched", files: helpIs("", taps("a", "b", "c", "gone")), change: editCart, want: "cart help", explains: "1 of its 4 id(s) match no testID"},
		{name: "an id that is all run-time text", files: helpIs("", taps("a", "${output.id}")), change: editCart, want: "cart help"},
		{name: "the system's ids", files: helpIs("", taps("a", "android:id/button1")), change: editCart, want: "cart"},
		{name: "an id of a package that may be the app's", files: helpIs("", taps("a", "com.example.app:id/gone")), change: editCart, want: "cart help"},
		{name: "a missing subflow", files: helpIs("", taps("a")+"- runFlow: gone.yaml\n"), change: editCart, want: "cart help", explains: "flows/gone.yaml cannot be read"},
		{name: "written entries stay", files: helpIs(written, taps("a")), change: "edit src/pay.tsx", want: "help pay"},
		{name: "inferred entries add to them", files: helpIs(written, taps("cart")), change: editCart, want: "cart help"},
		{name: "written entries map a flow with no evidence", files: helpIs(written, maestroFlow), change: editCart, want: "cart"},
		{name: "but not one that says auto beside them", files: helpIs(`flows: { help: { entries: ["src/pay.tsx", "auto"] } }`, maestroFlow), change: editCart, want: "cart help"},
		{name: "auto for one flow", files: onlyHelp, change: editCart, want: "cart pay"},
		{name: "a file that no flow reaches", files: onlyHelp, change: "edit src/boot.ts", want: "help", explains: "inferred src/boot.ts  (it ships, and no flow reaches it)"},
		{name: "it is still a gap", files: onlyHelp, change: "edit src/boot.ts", args: "--base main --strict", want: "exit: 3"},
		{name: "only an unmapped flow reaches it", files: helpIs("", taps("a", "gone")), change: "edit src/help.tsx", want: everyFlow},
		{name: "a deleted file", files: navigatorApp("", nil), change: "rm src/boot.ts", want: everyFlow},
		{name: "a deleted file with --files", files: navigatorApp("", nil), change: "true", args: "--files src/old.ts", want: everyFlow},
		{name: "an added file", files: navigatorApp("", nil), change: "edit src/boot.ios.ts", want: "ios: " + everyFlow + "\nandroid:"},
		{name: "files that do not ship", files: navigatorApp("", nil), change: "edit README.md src/unused.ts"},
		{name: "the root's state does not tie screens together", change: "swap s/hello/hi/ src/pay.tsx", want: "pay", files: navigatorApp(`precision: "symbol"`, files{
			"index.js":     `import Nav from "./src/nav"; import { ref } from "./src/ref"; export function App() { ref.current = Nav; }`,
			"src/ref.ts":   "export const ref = {};",
			"src/cart.tsx": `import { ref } from "./ref"; export default () => <V testID="cart" to={ref.current} />;`,
			"src/pay.tsx":  `export default () => <V testID="pay">hello</V>;`,
		})},
		{name: "at symbol precision", files: navigatorApp(`precision: "symbol"`, nil), change: "edit src/boot.ts", want: everyFlow},
	})
}

func TestAutoRenamedTestID(t *testing.T) {
	// The flow help stays mapped without the one id that ties it to the cart screen.
	with := func(more files) files {
		all := files{"flows/help.yaml": taps("help", "a", "b", "c", "total"), "src/help.tsx": view("help", "a", "b", "c"), "src/cart.tsx": view("cart", "total")}
		maps.Copy(all, more)
		return navigatorApp("", all)
	}
	const rename, why = "swap s/total/sum/ src/cart.tsx", `the testID "total", which the flow uses, was removed or renamed`
	inComponent := files{"src/cart.tsx": imports("./part") + view("cart"), "src/part.tsx": view("total")}
	runAuto(t, []autoCase{
		{name: "renamed", files: with(nil), change: rename, want: "cart help", explains: why},
		{name: "renamed, at symbol precision", files: with(nil), change: rename, args: "--base main --precision symbol", want: "cart help"},
		{name: "another is renamed", files: with(files{"src/pay.tsx": view("pay", "tip")}), change: "swap s/tip/fee/ src/pay.tsx", want: "pay"},
		{name: "with --files", files: with(nil), change: rename, args: "--files src/cart.tsx", want: "cart help", explains: "this file may have had it"},
		{name: "another screen still has it", files: with(files{"src/pay.tsx": view("pay", "total")}), change: rename, want: "cart help", explains: why},
		{name: "in a file of constants", change: "swap s/total/sum/ src/ids.ts", want: "cart help", explains: why, files: with(files{
			"src/ids.ts": `export const T = "total";`, "src/cart.tsx": view("cart") + `import { T } from "./ids"; <V testID={T} />`,
		})},
		{name: "a prefix", change: "swap s/basket/bag/ src/cart.tsx", want: "cart help", files: with(files{
			"flows/help.yaml": taps("help", "a", "b", "c", "basket-input"), "src/field.tsx": "export default (p) => <I testID={p.testID + '-input'} />;",
			"src/cart.tsx": imports("./field") + view("cart", "basket"),
		})},
		{name: "a function's argument", files: with(files{"src/cart.tsx": view("cart") + `header("total");`}), change: rename, want: "cart help"},
		{name: "its component is deleted", files: with(inComponent), change: "rm src/part.tsx; swap 1d src/cart.tsx", want: "cart help", explains: why},
		{name: "its component is no longer imported", files: with(inComponent), change: "swap 1d src/cart.tsx", want: "cart help", explains: why},
		{name: "its component is left to another screen", change: "swap 1d src/cart.tsx", want: "cart help", explains: "no longer imports the component", files: with(files{
			"src/cart.tsx": inComponent["src/cart.tsx"], "src/part.tsx": view("total"), "src/pay.tsx": imports("./part") + view("pay"),
		})},
	})
}

func TestMap(t *testing.T) {
	w := newWorkspace(t, navigatorApp(`autoEntries: false, flows: { cart: { entries: ["auto", "src/boot.ts"] } }`, files{
		"src/cart.tsx": imports("./row"), "src/row.tsx": "\nexport default () => <V testID={`row-${n}`} />;",
		"flows/cart.yaml": taps("row-1", "android:id/ok"), "flows/help.yaml": taps("gone"), "flows/pay.yaml": "",
	}), "")
	w.expect(w.warden("map", "--platform", "ios"), `ios  entries inferred for 1 of 2 flow(s)

  ● cart  (auto)
      written    src/boot.ts
      screen     src/cart.tsx
                   id "row-1"  flows/cart.yaml:5
                   = "row-${…}"  src/row.tsx:2
                   ← src/cart.tsx
      component  src/row.tsx
                   id "row-1"  flows/cart.yaml:5
                   = "row-${…}"  line 2
      system     id "android:id/ok"  flows/cart.yaml:7

  ○ help  (not used: the flow does not ask for "auto")
      unmapped   1 of its 1 id(s) match no testID, which is over a fifth
      unmatched  id "gone"  flows/help.yaml:5
`)
	var flowMap affected.FlowMap
	if err := json.Unmarshal([]byte(w.warden("map", "mobile", "--json").stdout), &flowMap); err != nil {
		t.Fatal(err)
	}
	const want = "{{id row-1 flows/cart.yaml 5} row-${…} src/row.tsx 2 [src/row.tsx src/cart.tsx]}"
	if got := fmt.Sprint(flowMap.Platforms["android"].Flows[0].Inferred[0].Evidence[0]); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	w.expect(w.warden("coverage", "--platform", "ios"), "index.js\nsrc/help.tsx\nsrc/nav.tsx\nsrc/pay.tsx\n")
	w.expectStderr(w.warden("map", "web"), 2, "web")
}

func TestSuiteWithoutAutoInfersNothing(t *testing.T) {
	w := newWorkspace(t, navigatorApp("autoEntries: false", nil), "")
	w.expect(w.warden("affected", "--files", "src/cart.tsx"), "cart\nhelp\npay\n")
	caches, err := os.ReadDir(filepath.Join(w.root, "state/affected"))
	if err != nil {
		t.Fatal(err)
	}
	for _, cache := range caches {
		if kind := filepath.Ext(cache.Name()); kind != ".flows" && kind != ".imports" {
			t.Errorf("it wrote %s", cache.Name())
		}
	}
}
