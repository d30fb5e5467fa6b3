"""The peers of the network benchmark. Reads "JOB SECONDS" lines, and answers with how many sequences it did."""

import sys
import time

import numpy as np
import onnxruntime
import torch
from onnx import TensorProto, helper, numpy_helper

inputs, hidden, classes, steps, batch = map(int, sys.argv[2].split())
data = np.fromfile(sys.argv[1], dtype="<f4")


def take(*shape):
    global data
    part, data = np.split(data, [np.prod(shape)])
    return part.reshape(shape)


def gates(rows):
    """Sallyport orders the gates i, f, g, o along columns; ONNX orders them i, o, f, g along rows."""
    return take(rows, 4, hidden)[:, [0, 3, 1, 2]].reshape(rows, -1).T


directions = [(gates(inputs), gates(hidden), gates(1)[:, 0]) for _ in range(2)]
w, r, b = (np.stack(part) for part in zip(*directions))
dense, bias = take(2 * hidden, classes), take(classes)
x = np.ascontiguousarray(take(batch, steps, inputs).transpose(1, 0, 2))


def onnx_runner(sequences):
    """Fixed shapes and bound buffers are ONNX Runtime's fastest way, and leave little to Python."""
    size = sequences.shape[1]
    constants = dict(w=w, r=r, b=np.hstack([b, 0 * b]), dense=dense, bias=bias, flat=np.array([size, 2 * hidden]))
    graph = helper.make_graph(
        [
            helper.make_node("LSTM", ["x", "w", "r", "b"], ["", "h"], hidden_size=hidden, direction="bidirectional"),
            helper.make_node("Transpose", ["h"], ["both"], perm=[1, 0, 2]),
            helper.make_node("Reshape", ["both", "flat"], ["summary"]),
            helper.make_node("Gemm", ["summary", "dense", "bias"], ["logits"]),
            helper.make_node("Softmax", ["logits"], ["p"]),
        ],
        "bilstm",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, sequences.shape)],
        [helper.make_tensor_value_info("p", TensorProto.FLOAT, [size, classes])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    out = np.zeros((size, classes), np.float32)
    binding = session.io_binding()
    binding.bind_cpu_input("x", sequences)
    binding.bind_output("p", "cpu", 0, np.float32, out.shape, out.ctypes.data)
    return (lambda: session.run_with_iobinding(binding)), out


def torch_trainer():
    torch.set_num_threads(1)
    lstm, head = torch.nn.LSTM(inputs, hidden, bidirectional=True), torch.nn.Linear(2 * hidden, classes)
    optimiser = torch.optim.Adam([*lstm.parameters(), *head.parameters()], fused=True)
    sequences, labels = torch.from_numpy(x), torch.arange(batch) % classes

    def step():
        optimiser.zero_grad()
        _, (h, _) = lstm(sequences)
        torch.nn.functional.cross_entropy(head(torch.cat([h[0], h[1]], 1)), labels).backward()
        optimiser.step()

    return step


first = np.ascontiguousarray(x[:, :1])
score_one, one_out = onnx_runner(first)
score_batch, batch_out = onnx_runner(x)
jobs = {"one": (score_one, 1, 100), "batch": (score_batch, batch, 1), "train": (torch_trainer(), batch, 1)}

for line in sys.stdin:
    name, seconds = line.split()
    if name == "probabilities":
        score_batch()
        print(*batch_out.flat, flush=True)
        continue
    work, size, calls = jobs[name]
    done, end = 0, time.monotonic() + float(seconds)
    while done == 0 or time.monotonic() < end:
        for _ in range(calls):
            work()
        done += size * calls
    print(done, flush=True)
