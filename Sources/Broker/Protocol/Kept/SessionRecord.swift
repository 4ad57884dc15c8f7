import Crypto
import JSON
import Rooms
import Signals
import Text
import Time

/// The session that a broker keeps for whoever leads. The key is that broker's section of bridge.yml.
///
/// It is private, since any client that knew the id could throw the leader off and empty the session.
enum SessionRecord: RecordKind {
    struct Value: Equatable {
        var clientID: String
        var epoch: String
        /// A later leader must remove those that no rule needs any more.
        var filters: Set<ExactText> = []
        /// Of the epoch before. Its session may live on, in a broker that is bridged to this one.
        var formerClientID: String?

        /// MQTT 3.1.1 promises to take only 23 letters and digits.
        init(clientID: String? = nil, following former: Value? = nil) {
            self.clientID = clientID ?? "gangway" + randomBytes(8).hex
            epoch = randomBytes(6).base64URL
            formerClientID = former?.clientID
        }
    }

    static let filter = Tables.privateFolder + "sessions/+"
    static let recordsProgress = true
    static let retention = Retention.leased(30 * 86_400)

    static func parts(of key: String) -> [String] { [key] }
    static func key(from parts: [String]) -> String { parts[0] }
    static func limit(for key: String, under rules: RoomRules) -> TableLimit? { nil }

    static func value(in payload: Bytes, at key: String, under rules: RoomRules) -> Value? {
        guard let fields = try? JSONValue(parsing: payload), let clientID = fields["client_id"]?.string,
            let epoch = fields["epoch"]?.string
        else { return nil }
        var session = Value(clientID: clientID)
        session.epoch = epoch
        session.filters = Set((fields["filters"]?.array ?? []).compactMap(\.string).map(ExactText.init))
        session.formerClientID = fields["former_client_id"]?.string
        return session
    }

    static func payload(of session: Value, at key: String) -> Bytes {
        let fields: JSONObject = [
            "client_id": session.clientID, "epoch": session.epoch, "former_client_id": session.formerClientID,
            "filters": session.filters.sorted().map(\.text).json,
        ]
        return fields.encoded()
    }
}
