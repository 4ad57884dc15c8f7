import Config
import Webhooks

extension WebhookSettings {
    init?(_ section: Section) {
        let url = section.live.require("url", .webhookURL)
        let events = section.live.value("events", .list(of: ValueType<WebhookKind>.choice))
        let prefix = section.live.value("channel_prefix", .channelPrefix)
        let batches = section.live.value("batch", .boolean)
        let target = WebhookTarget(url, with: section)
        let limits = QueueLimits(section)
        if events == [] { section.complain(about: "events", "is empty", "Name some, or leave it out for all.") }

        guard let target else { return nil }
        self.init(target: target)
        self.events = events ?? self.events
        self.channelPrefix = prefix ?? self.channelPrefix
        self.batches = batches ?? self.batches
        self.limits = limits
    }
}

extension ValueType<String> {
    fileprivate static var channelPrefix: Self {
        .scalar(.text, "the start of a channel's name; " + ChannelName.rule) { ChannelName($0)?.text }
    }
}
