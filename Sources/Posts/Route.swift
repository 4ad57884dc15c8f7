import Time
import Webhooks

/// What a rule of bridge.yml says about one receiver of posts.
package struct Route {
    /// The rules whose receivers are numbered together.
    package enum Family: CaseIterable {
        case outputs, pusher

        /// What a line of the log begins with.
        var part: String { self == .outputs ? "outputs" : "pusher" }
        var noun: String { self == .outputs ? "output" : "webhook receiver" }
        var metric: String { self == .outputs ? "output" : "pusher_webhook" }
        var label: String { self == .outputs ? "output" : "receiver" }
    }

    package struct Batching {
        let events: Int
        let bytes: Int
        /// A batch that is not full goes at the first tick after this.
        let gathering: Seconds

        package init(events: Int, bytes: Int, gathering: Seconds) {
            self.events = events
            self.bytes = bytes
            self.gathering = gathering
        }
    }

    /// Its rule's place in the file, from 1.
    let number: Int
    /// As much of its address as the log may show.
    let address: String
    let identity: QueueIdentity
    let limits: QueueLimits
    let batching: Batching?
    let carrier: any Carrier

    package init(
        number: Int, address: String, identity: QueueIdentity, limits: QueueLimits, batching: Batching? = nil,
        carrier: any Carrier
    ) {
        self.number = number
        self.address = address
        self.identity = identity
        self.limits = limits
        self.batching = batching
        self.carrier = carrier
    }
}
