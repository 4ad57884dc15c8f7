import Signals
import Text
import Time

package enum Readiness: String, Sendable {
    case ready
    /// Serving, though the broker would not give all of its retained messages.
    case incomplete
    /// It does not belong on its root.
    case misplaced
    case connecting, loading, stopping
}

/// What the admin listener shows of a gateway, beyond what its doors see.
package protocol Overview: AnyObject {
    var version: String { get }
    var readiness: Readiness { get }
    /// Why it is misplaced, and what to do.
    var objection: String? { get }
    var brokerURL: String { get }
    var root: String { get }
    /// What `mosquitto_pub` needs to find the broker. Never a password.
    var brokerOptions: [String] { get }
    var gateways: [(run: String, leads: Bool, isThis: Bool)] { get }
    var inputStatuses: [SourceStatus] { get }
    var otherBrokerStatuses: [SourceStatus] { get }
    /// The URLs and other brokers that events wait for.
    var receiverStatuses: [SourceStatus] { get }
    var namedRooms: [RoomName] { get }

    /// When the user last said that they are at their position, by the loop's clock.
    func lastReport(ofPosition key: RoomUser) -> Seconds?
    /// A GeoJSON FeatureCollection, or nothing for a room without zones.
    func zoneShapes(of room: RoomName) -> Bytes
    func topic(of signal: Signal, in room: RoomName) -> String
    /// What each door's apps are sent, or why they are sent nothing.
    func previews(of signal: Signal, in room: RoomName) -> [(door: DoorID, text: String)]
}
