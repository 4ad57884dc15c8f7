import Crypto
import Doors
import Formats
import JSON
import Signals
import Time

/// What one socket has asked for, and what it may do.
struct PusherSession {
    enum Action: Equatable {
        case sendPong
        case signIn(SignIn)
        /// With the member's presence signal, on a presence channel.
        case subscribe(ChannelName, member: Signal?)
        case unsubscribe(ChannelName)
        case publish(ChannelEvent, by: Speaker)
    }

    private struct Subscription {
        /// Set on a presence channel.
        let member: Speaker?
    }

    /// A class, so that a socket that never signs in pays for a pointer.
    private final class Identity {
        let member: Signal

        init(_ member: Signal) { self.member = member }
    }

    let id: SocketID
    let caller: Caller
    /// The secrets that have admitted it to anything.
    private(set) var signers: [Secret] = []
    private var identity: Identity?
    private var lastMember: UserID?
    /// Includes those that wait for their acknowledgement.
    private var subscriptions: [ChannelName: Subscription] = [:]
    private var eventRate: RateLimit
    private var subscribeRate: RateLimit
    /// For pings and refused frames. It is apart, so that a busy app's ping is still answered.
    private var otherRate: RateLimit

    init(id: SocketID, from caller: Caller, limits: AppLimits) {
        self.id = id
        self.caller = caller
        eventRate = RateLimit(perSecond: limits.messagesPerSecond)
        otherRate = eventRate
        // A client that reconnects asks for all its channels at once.
        let burst = max(limits.subscriptions, limits.messagesPerSecond)
        subscribeRate = RateLimit(perSecond: limits.messagesPerSecond, burst: burst)
    }

    var channels: some Sequence<ChannelName> { subscriptions.keys }
    /// Who the socket is signed in as.
    var user: UserID? { identity?.member.user }

    /// The channels that it has entered by the guest routes.
    var guestChannels: [ChannelName] { subscriptions.filter { $0.value.member?.isGuest == true }.map(\.key) }

    mutating func received(_ frame: ClientFrame, at now: Seconds, app: PusherSettings) throws(PusherError) -> Action? {
        switch frame {
        case .ping: if otherRate.admits(at: now) { .sendPong } else { throw Self.tooMany(app.limits) }
        case .pong: nil
        case .signIn(let request): try signIn(request, at: now, app: app)
        case .subscribe(let request): try subscribe(request, at: now, app: app)
        case .unsubscribe(let channel): subscriptions.removeValue(forKey: channel).map { _ in .unsubscribe(channel) }
        case .event(let event): try publish(event, at: now, app: app)
        }
    }

    /// Who the socket has said that it is, by signing in or on a presence channel, even one that it has left.
    var identities: [UserID] { [user, lastMember].compactMap { $0 } + subscriptions.values.compactMap(\.member?.user) }

    mutating func subscriptionRefused(to channel: ChannelName) { subscriptions[channel] = nil }

    /// Counts a frame that was refused, as a malformed one is, and gives the error to answer it with.
    mutating func refused(with error: PusherError, at now: Seconds, limits: AppLimits) -> PusherError {
        error.code == .rateLimited || otherRate.admits(at: now) ? error : Self.tooMany(limits)
    }

    private static func tooMany(_ limits: AppLimits) -> PusherError {
        PusherError("dropped a frame: a socket may send \(limits.messagesPerSecond) a second", code: .rateLimited)
    }

    private mutating func signIn(
        _ request: SignInRequest, at now: Seconds, app: PusherSettings
    ) throws(PusherError) -> Action {
        guard otherRate.admits(at: now) else { throw SignIn.refusal("too many requests a second", code: .rateLimited) }
        let signIn = try SignIn(request, socket: id, from: caller, app: app)
        guard user == nil || user == signIn.user else { throw SignIn.refusal("already signed in as another user") }
        identity = Identity(signIn.member)
        admitted(by: signIn.signer)
        return .signIn(signIn)
    }

    private mutating func subscribe(
        _ request: SubscribeRequest, at now: Seconds, app: PusherSettings
    ) throws(PusherError) -> Action {
        let channel = request.channel
        // A second acknowledgement would double the member list in PusherSwift 5.
        guard subscriptions[channel] == nil else { throw PusherError("already subscribed to \(channel)") }
        guard subscriptions.count < app.limits.subscriptions else {
            throw PusherError("cannot subscribe to \(channel): a socket may have \(app.limits.subscriptions) channels")
        }
        guard subscribeRate.admits(at: now) else {
            throw PusherError("cannot subscribe to \(channel): too many requests a second", code: .rateLimited)
        }
        do throws(PusherError) {
            var isGuest = false
            switch channel.kind {
            case .public: break
            case .private, .presence: isGuest = try authorize(request, app: app)
            case .user:
                guard channel.user == user else { throw PusherError("sign in as its user to subscribe to \(channel)") }
            }
            var member = channel.kind == .presence ? try member(in: request, app: app) : nil
            member?.isGuest = isGuest
            subscriptions[channel] = Subscription(member: member.map { Speaker($0) })
            lastMember = member?.user ?? lastMember
            return .subscribe(channel, member: member)
        } catch {
            throw error.refusing(channel)
        }
    }

    /// True if the guest routes have signed it, and not the app's backend.
    private mutating func authorize(_ request: SubscribeRequest, app: PusherSettings) throws(PusherError) -> Bool {
        let signature = SocketSignature(socket: "\(id)", channel: request.channel, channelData: request.channelData)
        let auth = request.auth ?? ""
        if let signer = try signature.signer(of: auth, for: app, from: caller) {
            admitted(by: signer)
            return false
        }
        if request.channel == app.guestChannel,
            let signer = try signature.forGuest.signer(of: auth, for: app, from: caller)
        {
            admitted(by: signer)
            return true
        }
        let signed = "\(id):\(request.channel)" + (request.channelData == nil ? "" : ":<channel_data>")
        throw PusherError("invalid signature: 'auth' must be the app key, ':' and the HMAC-SHA256 of \(signed)")
    }

    private mutating func admitted(by signer: Secret) { if !signers.contains(signer) { signers.append(signer) } }

    private func member(in request: SubscribeRequest, app: PusherSettings) throws(PusherError) -> Signal {
        let limits = app.limits
        let refusal = "cannot subscribe to \(request.channel): "
        guard let text = request.channelData else {
            guard let identity else { throw PusherError(refusal + "give 'channel_data', or sign in first") }
            return identity.member
        }
        do {
            try limits.check(size: text.utf8.count, of: "it")
            return try PusherFormat.member(channelData: JSONValue(parsing: text, maxDepth: limits.jsonDepth))
        } catch {
            throw PusherError(refusal + "cannot use 'channel_data': \(error)")
        }
    }

    private mutating func publish(
        _ event: ChannelEvent, at now: Seconds, app: PusherSettings
    ) throws(PusherError) -> Action {
        guard app.clientEvents else { throw PusherError("client events are off; pusher.client_events turns them on") }
        guard event.channel.kind.isSigned else {
            throw PusherError("client events need a private or presence channel, which \(event.channel) is not")
        }
        guard let subscription = subscriptions[event.channel] else {
            throw PusherError("subscribe to \(event.channel) before sending a client event on it")
        }
        guard eventRate.admits(at: now) else {
            let limit = app.limits.messagesPerSecond
            throw PusherError("dropped a client event: a socket may send \(limit) a second", code: .rateLimited)
        }
        var event = event
        event.user = subscription.member?.user
        event.except = id.description
        return .publish(event, by: subscription.member ?? speaker(on: event.channel, app: app))
    }

    /// A private channel names nobody, so the socket is whoever it is in that channel's room, or has signed in as.
    private func speaker(on channel: ChannelName, app: PusherSettings) -> Speaker {
        if let presence = app.channels.presenceChannel(of: app.channels.home(of: channel)),
            let member = subscriptions[presence]?.member
        {
            return member
        }
        guard let identity else { return Speaker(unnamed: id) }
        return Speaker(identity.member)
    }
}
