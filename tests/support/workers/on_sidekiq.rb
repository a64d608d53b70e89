require "sidekiq"

QUEUE = ENV.fetch("QUEUE")
SECONDS = ENV.fetch("RESTARTED", "").empty? ? ENV.fetch("SECONDS").to_f : 1

class Run
  include Sidekiq::Worker

  def perform(job)
    Sidekiq.redis { |store| store.rpush("#{QUEUE}:started", job) }
    sleep SECONDS
    Sidekiq.redis { |store| store.rpush("#{QUEUE}:done", job) }
  end
end

Sidekiq.configure_server { |config| config.on(:startup) { File.write("/tmp/ready", "") } }
