import Config
import Crypto

extension WebhookSettings {
    init?(_ section: Section) {
        let receiver = section.live.require("url", .webhookURL)
        let events = section.live.value("events", .list(of: ValueType<WebhookKind>.choice))
        let prefix = section.live.value("channel_prefix", .channelPrefix)
        let batches = section.live.value("batch", .boolean)
        let authority = section.live.value("ca", .file)
        let timeout = section.live.value("timeout", .duration(0.1...300))
        let queueLimit = section.live.value("queue", .count)
        if events == [] { section.complain(about: "events", "is empty", "Name some, or leave it out for all.") }

        guard let receiver else { return nil }
        self = receiver
        self.events = events ?? self.events
        self.channelPrefix = prefix ?? self.channelPrefix
        self.batches = batches ?? self.batches
        self.authority = authority
        self.timeout = timeout ?? self.timeout
        self.queueLimit = queueLimit ?? self.queueLimit
    }
}

extension ValueType<WebhookSettings> {
    /// Read as a secret, so that no complaint quotes it.
    fileprivate static var webhookURL: Self {
        ValueType<Secret>.foreignSecret.map { url throws(Complaint) in
            guard let receiver = WebhookSettings(url: url) else {
                throw Complaint("is not an HTTP URL", "Give one such as https://example.com/hooks, in ASCII.")
            }
            return receiver
        }
    }
}

extension ValueType<String> {
    fileprivate static var channelPrefix: Self {
        .scalar(.text, "the start of a channel's name; " + ChannelName.rule) { ChannelName($0)?.text }
    }
}
