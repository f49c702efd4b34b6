from grader import mistake

mistake("log_softmax", "wrong-axis", "You normalise each column, not each row.", {"dim=1": "dim=0"})
mistake("Network", "no-relu", "The ReLU between the layers is missing.", {"torch.relu": ""})
