package io.weir.engine.aws;

import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Optional;
import org.reactivestreams.Subscriber;
import software.amazon.awssdk.core.async.AsyncRequestBody;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.ContentStreamProvider;

/** The bodies of requests. An upload waits for the server unless it waits for its own source. */
final class Uploads {
  private Uploads() {}

  static RequestBody metered(RequestBody body, Execution execution) {
    ContentStreamProvider source = body.contentStreamProvider();
    var metered =
        new ContentStreamProvider() {
          @Override
          public InputStream newStream() {
            return new MeteredStream(source.newStream(), new Pass(execution));
          }

          @Override
          public String name() {
            return source.name();
          }
        };
    return body.optionalContentLength()
        .map(length -> RequestBody.fromContentProvider(metered, length, body.contentType()))
        .orElseGet(() -> RequestBody.fromContentProvider(metered, body.contentType()));
  }

  static AsyncRequestBody metered(AsyncRequestBody body, Execution execution) {
    return new AsyncRequestBody() {
      @Override
      public void subscribe(Subscriber<? super ByteBuffer> reader) {
        body.subscribe(new MeteredSubscriber(reader, new Pass(execution)));
      }

      @Override
      public Optional<Long> contentLength() {
        return body.contentLength();
      }

      @Override
      public String contentType() {
        return body.contentType();
      }

      @Override
      public String body() {
        return body.body();
      }
    };
  }

  private static final class Pass implements Flow {
    private final Execution execution;
    private long position;

    Pass(Execution execution) {
      this.execution = execution;
    }

    @Override
    public void wanted() {
      delivered(0, /* wantsMore= */ true);
    }

    @Override
    public void delivered(long bytes, boolean wantsMore) {
      position += bytes;
      execution.uploaded(position, wantsMore);
    }

    @Override
    public void ended() {
      delivered(0, /* wantsMore= */ false);
    }

    @Override
    public void failed(Throwable cause) {
      execution.sourceFailed();
    }

    @Override
    public void closed() {
      ended();
    }
  }
}
