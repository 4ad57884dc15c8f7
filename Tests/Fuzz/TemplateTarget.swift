import JSON
import Tasks
import Text

/// The first line is the template, and the rest is what a user has put in every field.
@Sendable func fillAsTemplate(_ input: String) {
    let (text, said) = input.cut(at: "\n") ?? (input, "")
    guard let template = try? PayloadTemplate(text) else { return }
    let value = (try? JSONValue(parsing: said)) ?? .string(said)
    for values in [JSONObject(), JSONObject(fields: template.fields.map { .init($0, value) })] {
        let payload = template.filled(from: values)
        switch template.content {
        case .json: expect((try? JSONValue(parsing: payload, maxDepth: 100)) != nil, "a payload is not JSON")
        case .text: expect(!payload.contains(0x0A) && payload.text != nil, "a payload is not one line of text")
        }
    }
}

extension Seeds {
    static let templates = [
        #"{"brightness":{likes},"by":"\"{user}\\","{room}":[{data.io[id=66].value},{reactions.🎉}]}"# + "\n\"},\\",
        "{name} says \"{emoji}\" at {data.a}\n{\"a\":\"b\\nc\"}",
    ]
}
