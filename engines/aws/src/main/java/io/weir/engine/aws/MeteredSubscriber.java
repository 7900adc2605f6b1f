package io.weir.engine.aws;

import java.nio.ByteBuffer;
import org.reactivestreams.Subscriber;
import org.reactivestreams.Subscription;

/**
 * Reads a body of the asynchronous client, and tells a flow of each buffer and of the demand.
 * Requests and buffers come on different threads, so the flow is told under this monitor.
 */
final class MeteredSubscriber implements Subscriber<ByteBuffer> {
  private final Subscriber<? super ByteBuffer> reader;
  private final Flow flow;
  private long demand;
  private long position;
  private boolean ended;

  MeteredSubscriber(Subscriber<? super ByteBuffer> reader, Flow flow) {
    this.reader = reader;
    this.flow = flow;
  }

  @Override
  public void onSubscribe(Subscription subscription) {
    reader.onSubscribe(
        new Subscription() {
          @Override
          public void request(long count) {
            requested(count);
            subscription.request(count);
          }

          @Override
          public void cancel() {
            end(flow::closed);
            subscription.cancel();
          }
        });
  }

  private synchronized void requested(long count) {
    if (count > 0 && !ended) {
      if (demand == 0) {
        flow.wanted();
      }
      demand += Math.min(count, Long.MAX_VALUE - demand);
    }
  }

  @Override
  public void onNext(ByteBuffer buffer) {
    synchronized (this) {
      if (!ended) {
        demand--;
        position += buffer.remaining();
        flow.reached(position, demand > 0);
      }
    }
    reader.onNext(buffer);
  }

  @Override
  public void onError(Throwable cause) {
    end(() -> flow.failed(cause));
    reader.onError(cause);
  }

  @Override
  public void onComplete() {
    end(flow::ended);
    reader.onComplete();
  }

  private synchronized void end(Runnable tell) {
    if (!ended) {
      ended = true;
      tell.run();
    }
  }
}
