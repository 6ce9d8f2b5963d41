# frozen_string_literal: true

# Receives RolChat plugin webhooks. Run: ROLCHAT_WEBHOOK_SECRET=... ruby receiver.rb
require 'fileutils'
require 'json'
require 'openssl'
require 'time'
require 'webrick'

MAX_BODY_BYTES = 5 * 2**20
MAX_ID_LENGTH = 255
TOLERANCE_SECONDS = 300
NONCE_SECONDS = 600
EVENT_SECONDS = 32 * 24 * 3600 # A dead letter can be replayed for 30 days.
CLAIMS = File.join(__dir__, '.rolchat-claims')

abort 'Set ROLCHAT_WEBHOOK_SECRET.' if ENV['ROLCHAT_WEBHOOK_SECRET'].to_s.empty?
SECRETS = ENV.values_at('ROLCHAT_WEBHOOK_SECRET', 'ROLCHAT_WEBHOOK_SECRET_PREVIOUS').compact.reject(&:empty?)
PREVIOUS_ENDS = case (text = ENV['ROLCHAT_WEBHOOK_SECRET_PREVIOUS_UNTIL'].to_s)
                when '' then Float::INFINITY
                when /\A\d+\z/ then text.to_i
                else Time.iso8601(text).to_i
                end

# Your code goes here. RolChat waits 15 s, so put slow work on a durable queue.
def handle(event)
  $stdout.write("handled #{event['id']}\n")
end

# Each nonce and each event is a file, so a restart forgets nothing.
def file_for(kind, id) = File.join(CLAIMS, "#{kind}-#{OpenSSL::Digest::SHA256.hexdigest(id)}")

def first_use?(nonce)
  File.open(file_for('nonce', nonce), File::CREAT | File::EXCL | File::WRONLY) { true }
rescue Errno::EEXIST
  false
end

def sweep
  Dir.each_child(CLAIMS) do |name|
    path = File.join(CLAIMS, name)
    File.delete(path) if Time.now - File.mtime(path) > (name.start_with?('nonce') ? NONCE_SECONDS : EVENT_SECONDS)
  rescue Errno::ENOENT
    next
  end
end

def id?(value) = value.is_a?(String) && value.length.between?(1, MAX_ID_LENGTH)

def fresh?(timestamp)
  timestamp.match?(/\A\d{1,12}\z/) && (Time.now.to_i - timestamp.to_i).abs <= TOLERANCE_SECONDS
end

def signed?(signature, timestamp, body)
  hex = signature[/\Asha256=(\h{64})\z/, 1]
  return false unless hex

  (Time.now.to_i < PREVIOUS_ENDS ? SECRETS : SECRETS.take(1)).any? do |secret|
    OpenSSL.secure_compare(OpenSSL::HMAC.hexdigest('SHA256', secret, "#{timestamp}.".b + body), hex.downcase)
  end
end

def parse(body)
  JSON.parse(body, max_nesting: 512)
rescue JSON::ParserError
  nil
end

# The lease on an event is a lock on its file, which lasts as long as its handler runs.
def handle_once(event)
  File.open(file_for('event', event['id']), File::CREAT | File::RDWR) do |file|
    # The first copy may still fail, so the sender must try again.
    return 503 unless file.flock(File::LOCK_EX | File::LOCK_NB)
    return 200 if file.size.positive?

    handle(event)
    file.syswrite('handled')
    200
  end
rescue StandardError, ScriptError => e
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
  return 409 unless first_use?(nonce)

  # The id comes from the body, because X-RolChat-Event-Id is not signed.
  event = parse(body)
  return 400 unless event.is_a?(Hash) && id?(event['id'])

  handle_once(event)
end

$stdout.sync = true
port = ENV['PORT'].to_s.empty? ? 3000 : Integer(ENV['PORT'])
server = WEBrick::HTTPServer.new(BindAddress: '127.0.0.1', Port: port)
server.mount_proc('/') do |request, response|
  response.status = 500 # WEBrick would send its default, 200, after an error that it does not rescue.
  response.status = receive(request)
end
FileUtils.mkdir_p(CLAIMS, mode: 0o700)
Thread.new { sweep while sleep(NONCE_SECONDS) }
%w[INT TERM].each { |signal| trap(signal) { server.shutdown } }
server.start
