import Text
import Time

/// Takes a queue's posts to their receiver.
package protocol Carrier: AnyObject {
    /// How many requests may be under way at once without losing their order. It is zero while none can be made.
    var window: Int { get }

    /// `id` is the same for every attempt at the same bodies.
    func carry(_ bodies: [Bytes], id: String, then done: @escaping (CarrierOutcome) -> Void)
}

package enum CarrierOutcome: Equatable {
    case delivered
    /// The receiver is in trouble, and may have said for how long.
    case failed(String, retryAfter: Seconds? = nil)
    /// The fault seems to be in the request.
    case rejected(String)
    /// Another try would change nothing.
    case refusedForGood(String)
    /// The receiver wants no more.
    case gone
}
