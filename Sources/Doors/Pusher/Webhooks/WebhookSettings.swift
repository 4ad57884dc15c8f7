import Text
import Webhooks

/// One entry of `pusher.webhooks`.
package struct WebhookSettings: Equatable, Sendable {
    package let target: WebhookTarget
    package var events = WebhookKind.allCases
    package var channelPrefix = ""
    package var batches = false
    package var limits = QueueLimits()

    func wants(_ kind: WebhookKind, on channel: ChannelName) -> Bool {
        events.contains(kind) && channel.text.begins(with: channelPrefix)
    }
}
