import Crypto
import Doors
import Formats
import Gateway
import JSON
import Net
import Signals
import Text
import Time

@testable import HTTPDoor

extension Target {
    /// The input is a request's target, and after a line break its body.
    static let web = Target(
        "web",
        seeds: [
            "/rooms/a/track?id=1&lat=52.1&lon=5.2&timestamp=1772352000&speed=9.7&batt=4\n",
            "/rooms/a/track\nid=1&location=52.1,5.2&hdop=3&valid=true",
            "/rooms/a/track?u=b\n" + #"{"_type":"location","lat":52.1,"lon":5.2,"tst":1772352000,"vel":4}"#,
            "/rooms/a/track\n"
                + #"{"device_id":"b","location":{"coords":{"latitude":1,"longitude":2},"battery":{"level":0.5}}}"#,
            "/rooms/a/users/b%2Fc?limit=3&after=d&last_event_id=e-1\n" + #"{"room":"a","follow":"b","exp":1}"#,
            "/rooms/a\n" + #"{"last_seen":"2027-01-01T00:00:00Z","inside":true,"position":{"lat":1,"lon":2}}"#,
        ]
    ) { (text: String) in
        let (target, body) = text.cut(at: "\n") ?? (text, "")
        _ = try? Route("PUT", target)
        for method in ["GET", "POST"] {
            let request = HTTPRequest(method: method, target: target, body: Bytes(body))
            _ = try? Page(request.query, atMost: 10)
            _ = EventLog().events(after: request.query["last_event_id"] ?? "")
            for case .success(let fix) in (try? TrackerReport(request, from: nil, limits: AppLimits()))?.fixes ?? [] {
                expectToSurviveTheBroker(fix)
                let event = ServerEvent(fix, in: .lobby)
                expect(!event.data.contains { $0 == "\n" || $0 == "\r" }, "an event's data has a line break")
            }
        }
        guard let document = try? JSONValue(parsing: body) else { return }
        _ = document.object.map { try? UserToken($0, signedBy: .secret(Secret("s"))) }
        _ = try? ZoneCrossing(document, of: ZoneVisit(of: .anonymous, to: "a", in: .lobby))
        guard let seen = try? LastSeen(document, of: .anonymous) else { return }
        expect(try? LastSeen(seen.fields(in: .lobby).json, of: .anonymous)?.time, is: seen.time)
    }
}
