from grader import exercise, size, tensors

logs = exercise("log_softmax", points=40, forbid="torch.log_softmax .log_softmax")
logs.given(scores=tensors("m c", requires_grad=True)).cases(30)

network = exercise("Network", points=60)
network.given(inputs=size("d"), hidden=size("h"), classes=size("c"), x=tensors("m d")).cases(30)
