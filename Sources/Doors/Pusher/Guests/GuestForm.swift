import JSON
import Net
import Signals
import Text

/// The body of a request to a guest route.
enum GuestForm {
    case form(FormFields)
    case json(JSONValue)

    /// The bytes decide which it is, since PusherSwift sends no Content-Type and `curl -d` sends the wrong one.
    init(_ body: Bytes, limits: AppLimits) throws(APIError) {
        do {
            try limits.check(size: body.count, of: "the body")
            try limits.check(guestSize: body.count)
        } catch { throw APIError(error) }
        guard let text = body.text?.trimmed else { throw .badRequest("the body is not UTF-8") }
        do {
            self =
                text.begins(with: "{")
                ? .json(try JSONValue(parsing: text, maxDepth: limits.jsonDepth)) : .form(FormFields(text))
        } catch {
            throw .badRequest("cannot read the body: \(error)")
        }
    }

    func required(_ name: String) throws(APIError) -> String {
        let value =
            switch self {
            case .form(let fields): fields[name]
            case .json(let object): object[name]?.identifier
            }
        guard let value else { throw .badRequest("the body needs '\(name)', as a form field or in JSON") }
        return value
    }
}
