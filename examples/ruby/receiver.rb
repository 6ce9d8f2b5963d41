# frozen_string_literal: true

# Receives RolChat plugin webhooks. Run: ROLCHAT_WEBHOOK_SECRET=... ruby receiver.rb
require 'json'
require 'openssl'
require 'webrick'

MAX_BODY_BYTES = 5 * 2**20
MAX_ID_LENGTH = 255
TOLERANCE_SECONDS = 300

abort 'Set ROLCHAT_WEBHOOK_SECRET.' if ENV['ROLCHAT_WEBHOOK_SECRET'].to_s.empty?
SECRETS = ENV.values_at('ROLCHAT_WEBHOOK_SECRET', 'ROLCHAT_WEBHOOK_SECRET_PREVIOUS').compact.reject(&:empty?)

# Your code goes here. RolChat waits 15 s, so put slow work on a durable queue.
def handle(event)
  $stdout.write("handled #{event['id']}\n")
end

# These claims live in one process. In production use Redis: claim is `SET key 1 NX EX seconds`,
# release is `DEL key`, and the answer is 503 when Redis cannot be reached.
class Claims
  def initialize(seconds:)
    @seconds = seconds
    @expiries = {}
    @lock = Mutex.new
  end

  def claim(key)
    @lock.synchronize do
      now = Time.now
      @expiries.shift while !@expiries.empty? && @expiries.first.last < now
      return false if @expiries.key?(key)

      @expiries[key] = now + @seconds
      true
    end
  end

  def release(key) = @lock.synchronize { @expiries.delete(key) }
end

NONCES = Claims.new(seconds: 600)
EVENTS = Claims.new(seconds: 7 * 24 * 3600)

def id?(value) = value.is_a?(String) && value.length.between?(1, MAX_ID_LENGTH)

def fresh?(timestamp)
  timestamp.match?(/\A\d{1,12}\z/) && (Time.now.to_i - timestamp.to_i).abs <= TOLERANCE_SECONDS
end

def signed?(signature, timestamp, body)
  hex = signature[/\Asha256=(\h{64})\z/, 1]
  return false unless hex

  SECRETS.any? do |secret|
    OpenSSL.secure_compare(OpenSSL::HMAC.hexdigest('SHA256', secret, "#{timestamp}.".b + body), hex.downcase)
  end
end

def parse(body)
  JSON.parse(body, max_nesting: 512)
rescue JSON::ParserError
  nil
end

def handle_once(event)
  handle(event) if EVENTS.claim(event['id'])
  200
rescue StandardError => e
  EVENTS.release(event['id']) # Or the retry would count as a duplicate.
  warn e.full_message
  500
end

def receive(request)
  return 405 unless request.request_method == 'POST'

  request.continue
  body = ''.b
  # Reads to the end even past the limit, or the sender would not see the 413.
  request.body { |piece| body << piece if body.bytesize <= MAX_BODY_BYTES }
  return 413 if body.bytesize > MAX_BODY_BYTES

  timestamp, signature, nonce = %w[Timestamp Signature Nonce].map { |name| request["X-RolChat-#{name}"].to_s.b }
  return 400 unless fresh?(timestamp)
  return 401 unless signed?(signature, timestamp, body)
  return 400 unless id?(nonce)
  return 409 unless NONCES.claim(nonce)

  # The id comes from the body, because X-RolChat-Event-Id is not signed.
  event = parse(body)
  return 400 unless event.is_a?(Hash) && id?(event['id'])

  handle_once(event)
end

$stdout.sync = true
port = ENV['PORT'].to_s.empty? ? 3000 : Integer(ENV['PORT'])
server = WEBrick::HTTPServer.new(BindAddress: '127.0.0.1', Port: port)
server.mount_proc('/') { |request, response| response.status = receive(request) }
%w[INT TERM].each { |signal| trap(signal) { server.shutdown } }
server.start
