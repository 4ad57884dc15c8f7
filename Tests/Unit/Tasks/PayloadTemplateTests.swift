import JSON
import Tasks
import Testing
import Text

@Suite("An output's template") struct PayloadTemplateTests {
    private let values: JSONObject = [
        "user": "a\"b\n{room}", "room": "vans", "likes": 3, "online": true, "reactions": ["🎉": 2] as JSONObject,
        "data": ["io": [1, 2]] as JSONObject,
    ]

    @Test(
        "A value is written for where it stands",
        arguments: [
            (#"{"n":{likes},"on":{online}}"#, #"{"n":3,"on":true}"#),
            (#"{"u":{user}}"#, #"{"u":"a\"b\n{room}"}"#),
            (#"{"u":"\"{user}\\{likes}"}"#, #"{"u":"\"a\"b\n{room}\\3"}"#),
            (#"[{name},"{name}",{data.no}]"#, #"[null,"",null]"#),
            (#"[{data},"{data}",{data.io[-1]}]"#, #"[{"io":[1,2]},"{\"io\":[1,2]}",2]"#),
            ("[{reactions.🎉},{reactions.🔥}]", "[2,0]"),
            (#"{"{room}":{}}"#, #"{"vans":{}}"#),
            ("{likes}\n", "3"),
            ("{user} is {name}here", #"a"b {room} is here"#),
            (#"42["like","{user}"]"#, #"42["like","a\"b\n{room}"]"#),
        ])
    func filling(template: String, payload: String) throws {
        #expect(try PayloadTemplate(template).filled(from: values).text == payload)
    }

    @Test("`content` overrides what a template begins as")
    func content() throws {
        #expect(try PayloadTemplate("[alert] {room}", content: .text).filled(from: values).text == "[alert] vans")
        #expect(try PayloadTemplate("{room}", content: .json).filled(from: values).text == #""vans""#)
    }

    @Test("Whatever a user says, it is read back in its place and nothing else has changed", arguments: 0..<20)
    func textStaysText(seed: Int) throws {
        var random = SeededGenerator(seed: seed)
        for _ in 0..<50 {
            let said = random.awkwardText() + random.pick(["", "{name}", #"","admin":true,""#, "\\u00"])
            let (template, wanted) = document(depth: 3, saying: said, &random)
            let payload = try PayloadTemplate("[\(template)]").filled(from: ["user": said])
            #expect(try JSONValue(parsing: payload).encoded() == [wanted].json.encoded(), "\(template)")
        }
    }

    @Test("A template that is accepted as JSON gives JSON", arguments: 0..<20)
    func acceptedIsValid(seed: Int) {
        var random = SeededGenerator(seed: seed)
        let parts = ["{user}", "{user}", "{name}", "\"", "\"", "\\", "\\u00", "1", "-", ",", ":", "{", "}", " ", "e"]
        var accepted = 0
        for _ in 0..<500 {
            let text = "[" + (0..<random.number(1...5)).map { _ in random.pick(parts) }.joined() + "]"
            guard let template = try? PayloadTemplate(text) else { continue }
            accepted += 1
            let value = random.pick([random.awkwardText().json, (-1).json, values.json])
            #expect((try? JSONValue(parsing: template.filled(from: ["user": value]))) != nil, "\(text)")
        }
        #expect(accepted > 10)
    }

    /// A template, and the document that it stands for.
    private func document(depth: Int, saying said: String, _ random: inout SeededGenerator) -> (String, JSONValue) {
        switch random.number(0...(depth > 0 ? 4 : 2)) {
        case 0: return ("{user}", .string(said))
        case 1: return ("{name}", .null)
        case 2:
            let around = random.awkwardText(length: 0...3)
            let escaped = String(decoding: around.json.encoded().dropFirst().dropLast(), as: UTF8.self)
            return ("\"\(escaped){user}{name}\(escaped)\"", .string(around + said + around))
        case 3:
            let items = (0..<random.number(0...3)).map { _ in document(depth: depth - 1, saying: said, &random) }
            return ("[" + items.map(\.0).joined(separator: ", ") + "]", .array(items.map(\.1)))
        default:
            let (text, value) = document(depth: depth - 1, saying: said, &random)
            return ("{\"{user}\":\(text)}", JSONObject(fields: [.init(said, value)]).json)
        }
    }
}
