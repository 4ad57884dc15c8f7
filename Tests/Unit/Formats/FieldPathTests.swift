import Formats
import JSON
import Testing

@Suite struct FieldPathTests {
    @Test(
        "Each form of path finds its value",
        arguments: [
            ("a.b", "1"), ("$.a.b", "1"), ("a[b]", "1"), (#"["a.b"]"#, "2"), ("$['a.b']", "2"), ("p.q.r", "3"),
            ("r[0].id", "7"),
            ("r.0.id", "7"), ("r[-1].v", #""x""#), ("r[id=66].v", #""x""#), ("r[v='x'].id", "66"), ("GPS/Lat deg", "4"),
            ("r[-3]", nil), ("r[id=8]", nil), ("a.c", nil), ("n", nil),
        ] as [(String, String?)])
    func finds(path: String, value: String?) throws {
        let document = try JSONValue(
            parsing: #"{"a":{"b":1},"a.b":2,"p.q":{"r":3},"r":[{"id":7},{"id":66,"v":"x"}],"GPS/Lat deg":4,"n":null}"#)
        #expect(try #require(FieldPath(path)).value(in: document)?.text == value)
    }

    @Test(
        "What could match nothing is no path",
        arguments: [
            "", ".", "a.", "a..b", "$..a", "a[", "a[]", "a]", "a[*]", "a.*", "a[1:2]", "a[?(@.x)]", "a[x==1]", "a[x=]",
            #"["a"#, "a[0]b",
        ])
    func refused(path: String) { #expect(FieldPath(path) == nil) }
}
